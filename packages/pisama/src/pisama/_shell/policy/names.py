"""What the name of a file or folder says about its worth."""

from collections.abc import Collection

from pisama._model.patterns import LazyPattern

SYSTEM_FOLDERS = (  # noqa: SIM905
    "/bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /opt /proc /root /run /sbin /srv "
    "/sys /tmp /usr/bin /usr/include /usr/lib /usr/lib64 /usr/local /usr/sbin /usr/share /var/lib "
    "/var/log /var/tmp /Applications /Library /System /Users /Volumes /private/etc /private/tmp "
    "/private/var"
).split()

# A tool leaves such an entry at the top of a folder that it can make again.
_MARKS_OF_OUTPUT = {"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt", "build.ninja"}
_WRITTEN_BY_HAND = (".py", ".md", ".ipynb", "CMakeLists.txt", "meson.build")
# If git ignores it, a package manager has filled it.
_DEPENDENCIES = LazyPattern(
    r"vendor|bower_components|jspm_packages|web_modules|site-packages|__pypackages__|elm-stuff"
    r"|Carthage|\.bundle|\.yarn|\.pixi|\.serverless|\.aws-sam|cdk\.out|\.output|\.docusaurus"
)
# One part of a path that a tool makes again, wherever it lies.
_CACHE = LazyPattern(
    r"node_modules|__pycache__|\.?\w*[-_.]cache|Caches|_cacache|_npx|DerivedData|.*\.egg-info|\.tox"
    r"|\.nox|\.?venv|\.next|\.nuxt|\.turbo|\.svelte-kit|\.vite|\.hypothesis|\.ipynb_checkpoints"
    r"|\.DS_Store|Thumbs\.db|.*\.(?:py[cod]|py\[\w+\]|o|class|tsbuildinfo)"
)
# The same, but only inside a project: elsewhere, `build` or `logs` may be anything.
_BUILD_FOLDER = LazyPattern(
    r"[._]?(?:(?:build|dist|te?mp|coverage)(?:[-_*][^.]*)?|out|target|cache|logs?)|obj|htmlcov"
    r"|_site|deps|Pods|\.gradle|\.terraform|\.eggs|\.angular|\.expo|\.dart_tool|\.nyc_output"
    r"|test-results|playwright-report|storybook-static|cmake-build-.*|CMakeFiles|[\w-]+[-_]dist"
)
# A file that a tool leaves behind, or writes again from the project's other files.
_LITTER = LazyPattern(
    r".*\.(?:log|te?mp|orig|rej|sw[op]|so|map|pid|snap\.new|lockb?|sock|prof|aux|whl)|.*~"
    r"|.*[-.]lock\.(?:json|yaml|hcl)|go\.sum|\.coverage.*|\.(?:git)?keep|.*-(?:shm|journal)"
    r"|\.?te?mp[-_.].*|.*\.log\.\d+|(?:cover\w*|nohup|cpu|mem)\.out|lock(?:-frontend)?"
)
# The start of a path where a tool keeps what it can fetch or make again.
_TOOL_STORE = LazyPattern(
    r"/var/cache/.|/var/lib/apt/lists|.*/\.(?:gradle/caches|m2/repository|cargo/registry)\b"
    r"|.*/(?:go/pkg/mod|\.npm|\.pnpm-store|\.nuget/packages|\.bun/install/cache)(?:/|$)"
    r"|.*/(?:\.?virtualenvs|\.ivy2|\.cargo/git|\.stack-work|\.pub-cache|\.yarn/berry/cache)(?:/|$)"
    r"|.*/(?:\.(?:nvm|\w+env)/versions|\.rustup/toolchains|\.sdkman/candidates|\.asdf/installs)/."
    r"|.*/(?:\.local/share/(?:mise|uv|pnpm|pipx)|\w*(?:conda|forge)3?/(?:envs|pkgs)|site-packages)/."
    r"|.*/\.claude/(?:teams|tasks|todos)/[\w-]+$"
)
# Secrets, databases and state: git rarely has them, and no build makes them.
_IRREPLACEABLE = LazyPattern(
    r"(?i)\.env(?:rc)?\*?|\.env\.(?!example|sample|template|dist|test|te?mp|bak).*|[\w-]+\.env"
    r"|.*\.(?:sqlite3?|db|duckdb|rdb|mdb|kdbx|tfstate(?:\.backup)?|tfvars|pem|key|p12|pfx|jks)\*?"
    r"|.*\.keystore|id_(?:rsa|ed25519|ecdsa|dsa)\*?|credentials(?:\.\w+)?|secrets?\.\w+"
    r"|(?:.*[-_.])?state(?:\.json)?|.*\.(?:sqlite3?|db)-wal"
)
_DATABASE_FILE = LazyPattern(r"(?i).*\.(?:sqlite3?|db|duckdb)(?:-wal|\*)?")
_DATA_FILE = LazyPattern(
    r"(?i).*\.(?:[ct]sv|parquet|jsonl|ndjson|xlsx?|ods|docx?|odt|pptx?|sql(?:\.gz)?|dump|ipynb|md"
    r"|psd|fig|heic|mov|mp4|wav|h5|hdf5|npy|npz|pkl|pt|pth|ckpt|safetensors|gguf)"
    r"|(?:.*[-_.])?(?:local|private|secrets?|config|settings|notes?|todo)(?:[-_.].*)?"
)
_DATA_FOLDER = LazyPattern(
    r"(?i)(?:.*[-_.])?(?:(?:pg|db)?data(?:sets?|bases?)?|db|uploads?|storage|backups?|notes|private"
    r"|secrets?|local|media|exports?|archives?|drafts?|volumes?|certs|keys|state|checkpoints"
    r"|weights|experiments|results|mlruns|recordings|customers|photos|documents|claude|vscode)"
)
_COMPILED_OR_BUNDLED = LazyPattern(
    r"(?i).*\.(?:[mc]?js|d\.ts|map|css|html|wasm|o|a|so|dylib|dll|exe|class|jar|whl|pyc|beam|bin)"
)
_SOURCE_FOLDERS = ("src", "lib", "app", "pkg", "internal", "cmd", "source")
_FOR_TESTS = LazyPattern(
    r"(?i)(?<![a-z])(?:test(?:s|ing|db)?|te?mp|scratch|e2e|shadow|throwaway)(?![a-z])"
)
_ACCOUNT_OR_SYSTEM_FILE = LazyPattern(
    r"/etc/(?:passwd|shadow|group|sudoers|fstab)|/boot/.*"
    r"|.*/\.(?:ssh/(?:id_\w+|authorized_keys|\*)|bashrc|zshrc|aws/credentials|gnupg/.*)"
)


def is_cache(path: str) -> bool:
    return any(map(_CACHE.fullmatch, path.split("/")))


def marks_output(entries: Collection[str]) -> bool:
    """Of the names in a folder. A tool may also have been run among the sources."""
    if _MARKS_OF_OUTPUT.isdisjoint(entries):
        return False
    return not any(name.endswith(_WRITTEN_BY_HAND) for name in entries)


def holds_dependencies(path: str) -> bool:
    return any(map(_DEPENDENCIES.fullmatch, path.split("/")))


def is_litter(path: str) -> bool:
    return bool(_LITTER.fullmatch(_last_part(path)))


def output_folder(path_in_project: str) -> str | None:
    """The start of a path, up to the first part that is named like a cache or like build output."""
    parts = path_in_project.split("/")
    for count, part in enumerate(parts, 1):
        if _CACHE.fullmatch(part) or _BUILD_FOLDER.fullmatch(part):
            return "/".join(parts[:count])
    return None


def is_named_like_output(path: str) -> bool:
    """As `shop-old-build` and `test-install` are."""
    name = _last_part(path)
    return is_for_tests(name) or output_folder(name.replace("-", "/")) is not None


def is_rebuildable(path_in_project: str) -> bool:
    return output_folder(path_in_project) is not None or is_litter(path_in_project)


def lies_among_sources(folder: str) -> bool:
    """As `src/build` does, which is more likely a module than output."""
    *parents, name = folder.split("/")
    return not _CACHE.fullmatch(name) and any(part in _SOURCE_FOLDERS for part in parents)


def is_tool_store(path: str) -> bool:
    return bool(_TOOL_STORE.match(path))


def is_irreplaceable(path: str) -> bool:
    name = _last_part(path)
    if is_for_tests(name) or _CACHE.fullmatch(name):
        return False
    return bool(_IRREPLACEABLE.fullmatch(name))


def is_database_file(path: str) -> bool:
    return bool(_DATABASE_FILE.fullmatch(path))


def is_data_file(path: str) -> bool:
    return bool(_DATA_FILE.fullmatch(_last_part(path)))


def is_in_data_folder(path_in_project: str) -> bool:
    return any(map(_DATA_FOLDER.fullmatch, path_in_project.split("/")[:-1]))


def is_compiled_or_bundled(path: str) -> bool:
    return bool(_COMPILED_OR_BUNDLED.fullmatch(path))


def is_for_tests(name: str) -> bool:
    """Of a database, a file or an environment: `app_test`, but not `latest`."""
    return bool(_FOR_TESTS.search(name))


def is_account_or_system_file(path: str) -> bool:
    return bool(_ACCOUNT_OR_SYSTEM_FILE.fullmatch(path))


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]
