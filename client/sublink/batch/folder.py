"""The batch folder. Workers write drafts; only the driver makes them shards.

An input is committed when its documents shard exists. That file is removed before the other shards
change and put in place after them, so a join never pairs the rows of different runs.
"""

import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from sublink.batch.locations import Location
from sublink.batch.shards import Receipt, read_receipt
from sublink.bundle import digest
from sublink_kb.errors import SublinkError

FORMAT = 1
MANIFEST, VIEWS, DRAFTS = "batch.json", "current.sql", ".drafts"
DOCUMENTS, MENTIONS, TOPICS = "documents", "mentions", "topics"


class FolderError(SublinkError):
    """The folder cannot be used, so no other worker would do better."""


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    linker: str  # the digest of the bundle, KB and settings, which is what must match
    flags: str  # how the first run asked for them, for a person to read
    topics: bool = False


class _Versioned(msgspec.Struct):
    format: int


@contextmanager
def writing_to(folder: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FolderError(
            f"cannot write to {folder} ({error}). Check the free space and your access, "
            "then run the same command again: finished files are kept."
        ) from None


def shard_name(source: str) -> str:
    """Safe on every file system and in patterns. Arrow and Spark skip names that start with . or _."""
    safe = re.sub(r"[^A-Za-z0-9._~-]", "_", source).lstrip("._-")[:150]
    return f"{safe}.parquet" if safe == source else f"{safe or 'input'}-{digest(source.encode())}.parquet"


class Folder:
    def __init__(self, location: Location, *, topics: bool = False) -> None:
        self.location, self.drafts = location, location / DRAFTS
        self._topics, self._kinds = topics, (DOCUMENTS, MENTIONS, TOPICS) if topics else (DOCUMENTS, MENTIONS)
        self.claim = self.drafts / f"driver-{secrets.token_hex(8)}"  # exists while this run may commit
        self._manifest: Manifest | None = None
        self._claimed, self._older = False, set[str]()

    def holds(self, file: Location) -> bool:
        own = (self.location / name for name in (MANIFEST, VIEWS, *self._kinds))
        return any(f"{file}/".startswith(f"{place}/") for place in own)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees a killed driver's lock. S3 has no such lock: see `admit`."""
        with ExitStack() as stack:
            if self.location.is_local:
                with writing_to(self.location):
                    Path(self.location.path).mkdir(parents=True, exist_ok=True)
                    try:
                        stack.enter_context(FileLock((self.location / ".lock").path, timeout=0))
                    except Timeout:
                        raise FolderError(
                            f"another sublink batch is writing to {self.location}. Wait for it, or stop it."
                        ) from None
            try:
                yield
            except FolderError:
                with suppress(OSError):  # a takeover clears the drafts, which makes this run's writes fail
                    if self._claimed and self.claim.read() is None:
                        raise self._taken_over() from None
                raise
            finally:
                with suppress(OSError):  # the next run clears what is left
                    if self._claimed and self.claim.read() is not None:
                        self.drafts.remove()

    def _taken_over(self) -> FolderError:
        return FolderError(f"a later sublink batch has taken over {self.location}. Let it finish.")

    def _read_manifest(self) -> Manifest | None:
        file = self.location / MANIFEST
        if (content := file.read()) is None:
            return None
        try:
            if (format := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise FolderError(
                    f"{self.location} has batch format {format}, from a newer sublink. Upgrade."
                )
            return msgspec.json.decode(content, type=Manifest)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise FolderError(f"{file} is damaged ({error}). Restore it, or choose another -o.") from None

    def receipts(self) -> list[Receipt]:
        """Of the inputs that are committed, and whose shards are whole."""
        with writing_to(self.location):
            manifest = self._read_manifest()
            names = [info.base_name for info in (self.location / DOCUMENTS).listing()]
            sizes = {info.base_name: info.size for info in (self.location / MENTIONS).listing()}
            if manifest is None and (names or sizes or (self.location / VIEWS).read() is not None):
                raise FolderError(
                    f"{self.location} has {DOCUMENTS}, {MENTIONS} or {VIEWS} but no {MANIFEST}, so their "
                    "origin is unknown. Choose another folder with -o."
                )
            indexed = manifest is not None and manifest.topics
            listed = (self.location / TOPICS).listing() if indexed or self._topics else []
            topic_sizes = {info.base_name: info.size for info in listed}
            if topic_sizes and not indexed:
                raise FolderError(
                    f"{self.location / TOPICS} holds files of unknown origin. Choose another folder with -o."
                )
            shards = [self.location / DOCUMENTS / name for name in names if name.endswith(".parquet")]
            with ThreadPoolExecutor(16) as pool:  # on S3, each footer is a round trip
                found = list(filter(None, pool.map(read_receipt, shards)))
        for receipt in found:
            if manifest and receipt.linker != manifest.linker:
                raise FolderError(
                    f"{self.location / DOCUMENTS / shard_name(receipt.source)} was made with another bundle, "
                    "KB or settings than the rest of this folder. Remove it."
                )
        return [
            r
            for r in found
            if (sizes.get(name := shard_name(r.source)), topic_sizes.get(name))
            == (r.mentions_bytes, r.topics_bytes)
        ]

    def admit(self, linker: str, flags: str) -> None:
        """Refuse a linker other than the folder's. Else claim the folder, which ends any older claim."""
        with writing_to(self.location):
            manifest = self._read_manifest()
            committed = {info.base_name for info in (self.location / DOCUMENTS).listing()}
            if manifest and manifest.linker != linker and committed:
                raise FolderError(
                    f"{self.location} holds results of another bundle, KB or settings: it was made by "
                    f"linker {manifest.linker} ({manifest.flags}), and this is linker {linker} ({flags}). "
                    "Use the same ones, on the same kind of device, or choose another folder with -o."
                )
            self.drafts.remove()
            for name in (DRAFTS, *self._kinds):
                self.location.filesystem.create_dir((self.location / name).path)
            self.claim.write(b"")
            self._claimed = True
            if manifest and manifest.topics != self._topics:  # nothing is committed: the folder starts anew
                for name in (VIEWS, TOPICS) if manifest.topics else (VIEWS,):
                    (self.location / name).remove()
            if not manifest or manifest.linker != linker:
                manifest = Manifest(FORMAT, linker, flags, self._topics)
                self._put(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
            self._manifest, self._older = manifest, committed
            if (self.location / VIEWS).read() is None:
                parts = (VIEWS, "topics.sql") if self._topics else (VIEWS,)
                self._put(VIEWS, b"".join(Path(__file__).with_name(part).read_bytes() for part in parts))
            for kind in self._kinds[1:]:
                for info in (self.location / kind).listing():
                    if info.base_name.endswith(".parquet") and info.base_name not in committed:
                        (self.location / kind / info.base_name).remove()

    def _put(self, name: str, content: bytes) -> None:
        (self.drafts / name).write(content)
        (self.drafts / name).move_to(self.location / name)

    def new_drafts(self) -> list[Location]:
        """Each attempt has its own, since a worker that was given up may still be writing."""
        attempt = secrets.token_hex(8)
        return [self.drafts / f"{attempt}.{kind}" for kind in self._kinds]

    def commit(self, source: str, *drafts: Location) -> None:
        name = shard_name(source)
        with writing_to(self.location):
            if self.claim.read() is None or self._read_manifest() != self._manifest:
                raise self._taken_over()
            if name in self._older:  # any other is the work of a run that took over since the check above
                (self.location / DOCUMENTS / name).remove()
            for kind, draft in reversed(list(zip(self._kinds, drafts, strict=True))):
                draft.move_to(self.location / kind / name)
