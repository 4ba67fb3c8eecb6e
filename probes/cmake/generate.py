"""Runs portable ROS's interface generators, with the arguments that ament would give them.

usage: generate.py PACKAGE OUTPUT DEPENDENCY,... INTERFACE...

It runs in portable ROS's own Python. Each generator writes to OUTPUT/GENERATOR/PACKAGE.
"""

import functools
import json
import runpy
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy
import rosidl_parser.parser
from rosidl_adapter import convert_to_idl

_PREFIX = Path(sys.prefix)
_DESCRIBER = "rosidl_generator_type_description"
_C = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
_CPP = ["rosidl_typesupport_fastrtps_cpp", "rosidl_typesupport_introspection_cpp"]
_OPTIONS: dict[str, list[str]] = {
    _DESCRIBER: [],  # first, because the others read what it writes
    **{name: [] for name in ("rosidl_generator_c", "rosidl_generator_cpp", *_C, *_CPP)},
    "rosidl_typesupport_c": ["--typesupports", *_C],
    "rosidl_typesupport_cpp": ["--typesupports", *_CPP],
    "rosidl_generator_py": ["--typesupport-impls", "rosidl_typesupport_c"],
}


def main(package: str, output: Path, dependencies: list[str], interfaces: list[Path]) -> None:
    # Parsing is most of the time, and each generator parses the same files.
    parser = rosidl_parser.parser
    parser.get_ast_from_idl_string = functools.cache(parser.get_ast_from_idl_string)

    adapted, described = output / "idl", output / _DESCRIBER / package
    files = [convert_to_idl(Path.cwd(), package, each, adapted) for each in interfaces]
    idls = [each.relative_to(adapted) for each in files]
    arguments: dict[str, object] = {
        "package_name": package,
        "idl_tuples": [f"{adapted}:{each}" for each in idls],
        "type_description_tuples": [f"{x}:{described / x.with_suffix('.json')}" for x in idls],
        "include_paths": [f"{each}:{_PREFIX / 'share' / each}" for each in dependencies],
        "ros_interface_files": [str(each.absolute()) for each in interfaces],
        "target_dependencies": [],
    }
    for generator in _OPTIONS:
        _run(generator, output / generator / package, arguments)
    (output / "rosidl_generator_py" / package / "__init__.py").touch()
    includes = f"{sysconfig.get_path('include')}\n{numpy.get_include()}\n"
    (output / "python-includes.txt").write_text(includes)


def _run(generator: str, folder: Path, arguments: dict[str, object]) -> None:
    templates, package = _PREFIX / "share" / generator / "resource", folder.name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "msg").mkdir(parents=True)
    for template in templates.glob("*.in"):
        text = template.read_text().replace("@PROJECT_NAME_UPPER@", package.upper())
        (folder / "msg" / template.stem).write_text(text.replace("@PROJECT_NAME@", package))
    file = folder.with_name("arguments.json")
    places = {"output_dir": str(folder), "template_dir": str(templates)}
    file.write_text(json.dumps(arguments | places))
    program = runpy.run_path(str(_PREFIX / "lib" / generator / generator))
    program["main"](["--generator-arguments-file", str(file), *_OPTIONS[generator]])


if __name__ == "__main__":
    main(
        sys.argv[1],
        Path(sys.argv[2]),
        sys.argv[3].split(","),
        [Path(each) for each in sys.argv[4:]],
    )
