# nodrop builds each program as one unit (--unity), which parses DPDK's headers only once. So no
# two files of a program may give the same name to a static function, a struct or a macro.
project(
    'nodrop-dataplane',
    'c',
    default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

deps = [
    dependency('libdpdk', include_type: 'system'),
    dependency('jansson'),
    declare_dependency(link_args: '-lm'),
]
# On each target, so that it comes after the generic -march in DPDK's own flags.
flags = ['-march=native', '-D_GNU_SOURCE', '-DALLOW_EXPERIMENTAL_API']
options = {'dependencies': deps, 'c_args': flags, 'include_directories': include_directories('.')}

common = files('common/clock.c', 'common/control.c', 'common/ports.c', 'common/program.c')

if 'forwarder' in get_option('programs')
    subdir('forwarder')
    fwd = executable(
        'nodrop-fwd',
        [common, forwarder, 'forwarder/main.c'],
        kwargs: options + {'c_args': forwarder_flags},
    )
endif
if 'generator' in get_option('programs')
    subdir('generator')
    gen = executable('nodrop-gen', [common, generator, 'generator/main.c'], kwargs: options)
endif

if get_option('tests')
    subdir('tests')
endif
