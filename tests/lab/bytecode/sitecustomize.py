"""Makes module calls cheaper in tests: Ansible compiles the collection, and each module's zip file, anew each time.

The cache is keyed by source text and interpreter, so it cannot be stale. Benchmarks and the demo run without it.
"""

import builtins
import marshal
import os
import sys
import zipimport
from importlib.util import source_hash

compile_zipped, compile_any = zipimport._compile_source, builtins.compile


def compile_once(path, source, compile_source=compile_zipped):
    key = source_hash(path.rpartition(".zip")[2].encode() + source).hex()
    entry = os.path.join(os.environ["REMEDY_LAB_BYTECODE"], f"{key}.{sys.implementation.cache_tag}")
    try:
        with open(entry, "rb") as file:
            return marshal.loads(file.read())
    except (OSError, EOFError):
        pass
    code = compile_source(path, source)
    try:
        os.makedirs(os.path.dirname(entry), exist_ok=True)
        with open(f"{entry}.{os.getpid()}", "wb") as file:
            file.write(marshal.dumps(code))
        os.replace(file.name, entry)
    except OSError:
        pass
    return code


def compile_collections_once(*arguments, **options):
    if sys._getframe(1).f_code.co_name != "get_code" or not isinstance(options.get("source"), bytes):
        return compile_any(*arguments, **options)
    return compile_once(options["filename"], options["source"], lambda *_given: compile_any(**options))


zipimport._compile_source = compile_once
if sys.argv[0].endswith("ansible-playbook") or "remedy.etcd" in sys.argv:
    builtins.compile = compile_collections_once
