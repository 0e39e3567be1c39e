"""Replacing the archive, if and only if it is still the one that was read.

`NAME.latest/` holds one empty file, the token, whose name says which archive is the latest. To
publish is to rename the token, and then the draft to `NAME.h5`. No token's name comes twice, so
the server lets only one merge rename it, whatever any client has cached. store/README.md follows
the steps through stale caches, replayed calls and SIGKILL.
"""

import errno
import os
import secrets
from pathlib import Path

from hpcsel.archive.layout import digest
from hpcsel.archive.reader import read_header
from hpcsel.archive.shared_folders import (
    GONE,
    claim_folder,
    claims_in,
    flush,
    move,
    move_to_new_name,
    remove,
    share,
)
from hpcsel.archive.store import Store

_TOKEN = r"(none|[0-9a-f]{16})-[0-9a-f]{16}"  # the archive's name, and its merge's nonce


class SupersededError(Exception):
    """The store is not, or may not be, as this merge saw it. The merge must start again."""


class Publication:
    """One attempt to replace the archive. Make it before reading anything.

    `header` is that of the archive to replace, or None if there seems to be none.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tokens = claims_in(store.latest, _TOKEN)
        self._publish_what_is_owed()
        self.header = read_header(store.archive)
        self._nonce = secrets.token_hex(8)
        self.draft = store.merge_draft(self._nonce)
        self._may_be_owed = False

    @property
    def is_latest(self) -> bool:
        """Whether the token vouches for the archive. With no token, none was published before."""
        named = [token.partition("-")[0] for token in self._tokens]
        return self.header is not None and named in ([], [_name_of(self.header)])

    def remove_other_drafts(self) -> None:
        """Free the space of killed merges. One that still lives finds out, and starts again."""
        for draft in self._store.merge_drafts():
            remove(draft)

    def publish(self, *, keep_old: bool) -> Path | None:
        """Make the finished draft the archive, or raise SupersededError.

        With `keep_old`, or if no token vouches for it, the old archive becomes a segment, whose
        path is returned.
        """
        store = self._store
        share(self.draft, store.folder)
        header = read_header(self.draft)
        self._publish_what_is_owed()  # again, as the drafts' folder may have seemed absent before
        if header is None or read_header(store.archive) != self.header:
            raise SupersededError
        old = None
        if self.header is not None and (keep_old or not self.is_latest):
            old = self._turn_into_segment()
        linked = (old is not None or self.header is None) and self._take_vacant_name(header)
        self._may_be_owed = True
        self._rename_token(f"{_name_of(header)}-{self._nonce}")
        # A missing draft was published by another merge or by a replay, or it was removed.
        if not (linked or move(self.draft, store.archive) or read_header(store.archive) == header):
            raise SupersededError
        flush(store.folder)
        return old

    def discard(self) -> None:
        """Remove the draft, unless the token may name it: the next merge will then publish it."""
        if not self._may_be_owed:
            remove(self.draft)

    def _publish_what_is_owed(self) -> None:
        """The merge that made the token has the right to publish, but may have died first."""
        for token in self._tokens:
            if move(self._store.merge_draft(token.partition("-")[2]), self._store.archive):
                flush(self._store.folder)

    def _rename_token(self, new: str) -> None:
        latest = self._store.latest
        if self._tokens:  # several, if one store was copied over another
            renamed = all(move_to_new_name(latest / old, latest / new) for old in self._tokens)
        else:
            renamed = claim_folder(latest, new)
        if not renamed:
            raise SupersededError
        flush(latest)
        self._tokens = [new]

    def _turn_into_segment(self) -> Path:
        """A user has changed the archive, or our view is stale. A rename is safe in both cases."""
        self._rename_token(f"none-{secrets.token_hex(8)}")
        segment = self._store.new_part(".h5")
        move(self._store.archive, segment)
        flush(self._store.parts)
        if read_header(segment) != self.header:
            raise SupersededError
        return segment

    def _take_vacant_name(self, header: bytes) -> bool:
        """Have the server confirm that there is no archive. True if the draft is then in place."""
        archive = self._store.archive
        try:
            os.link(self.draft, archive)
        except OSError as error:
            if error.errno not in (errno.EEXIST, *GONE):  # the file system has no hard links
                try:
                    archive.touch(exist_ok=False)
                except FileExistsError:
                    raise SupersededError from None
                share(archive, self._store.folder)
                return False
            if read_header(archive) != header:  # or else the call was replayed
                raise SupersededError from None
        remove(self.draft)
        return True


def _name_of(header: bytes) -> str:
    return f"{digest(header):016x}"
