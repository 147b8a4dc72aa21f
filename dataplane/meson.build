project(
    'nodrop-dataplane',
    'c',
    default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2', 'b_lto=true'],
)

deps = [
    dependency('libdpdk', include_type: 'system'),
    dependency('jansson'),
    meson.get_compiler('c').find_library('m'),
]
# On each target, so that it comes after the generic -march in DPDK's own flags.
flags = ['-march=native', '-D_GNU_SOURCE', '-DALLOW_EXPERIMENTAL_API']
options = {'dependencies': deps, 'c_args': flags, 'include_directories': include_directories('.')}

common = files('common/clock.c', 'common/control.c', 'common/ports.c', 'common/program.c')
forwarder = files(
    'forwarder/acl.c',
    'forwarder/commands.c',
    'forwarder/gtpu.c',
    'forwarder/ip4.c',
    'forwarder/ip6.c',
    'forwarder/l2bd.c',
    'forwarder/l2xc.c',
    'forwarder/mode.c',
    'forwarder/nat44.c',
    'forwarder/reference.c',
    'forwarder/routes.c',
    'forwarder/steer.c',
    'forwarder/table.c',
    'forwarder/worker.c',
)
generator = files(
    'generator/commands.c',
    'generator/frames.c',
    'generator/histogram.c',
    'generator/loop.c',
    'generator/memif_rings.c',
    'generator/memif_socket.c',
    'generator/neighbours.c',
    'generator/pacer.c',
    'generator/packet_socket.c',
    'generator/receiver.c',
    'generator/report.c',
    'generator/sender.c',
    'generator/timeline.c',
    'generator/trial.c',
    'generator/window.c',
    'generator/wire.c',
)

fwd = executable('nodrop-fwd', common, forwarder, 'forwarder/main.c', kwargs: options)
gen = executable('nodrop-gen', common, generator, 'generator/main.c', kwargs: options)

if get_option('tests')
    subdir('tests')
endif
