"""A lab of two QEMU guests with emulated NICs, which `make lab` starts."""
