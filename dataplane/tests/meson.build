executable('unit', 'unit.c', '../generator/window.c', include_directories: '..', dependencies: deps, c_args: flags)
