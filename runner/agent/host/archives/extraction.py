"""Brings a folder in line with an archive's members."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache

from runner.agent.context import Context
from runner.agent.host.archives.reading import HARD_LINK, Member
from runner.agent.host.archives.tar_options import TarOptions
from runner.agent.host.files.attributes import (
    UNSPECIFIED,
    FileAttributes,
    apply_attributes,
    group_id,
    user_id,
)
from runner.agent.host.files.content import digest
from runner.agent.host.files.folders import ensure_symlink, make_folders, make_link
from runner.agent.host.files.modes import resolve_mode, umask
from runner.agent.host.files.operations import followed, status_of, write_file
from runner.agent.host.user_database import find_group, find_user
from runner.agent.result import Failure


class Extraction:
    def __init__(self, context: Context, dest: str, attributes: FileAttributes, options: TarOptions) -> None:
        # No diffs: showing a member's content would mean reading the archive again for each.
        self._context = Context(context.check, preserve=context.preserve)
        self._dest, self._options = dest, options
        self._given = attributes.but(
            owner=attributes.owner and str(user_id(attributes.owner)),
            group=attributes.group and str(group_id(attributes.group)),
        )
        self._user, self._group = cache(find_user), cache(find_group)
        self._tops: set[str] = set()  # Folders that take the task's attributes, though they are no members.
        self.members: dict[str, Member] = {}  # By path below `dest`.

    def survey(self, members: Iterable[Member]) -> None:
        """Read the whole archive first, so that a damaged or hostile one changes nothing."""
        for member in members:
            if not self._options.selects(member.name):
                continue
            name = self._options.renamed(member.name)
            if name or stat.S_ISDIR(member.kind):  # `dest` stands for a folder that is stripped away.
                self._tops.add(name.partition("/")[0] if name else ".")
            if name is None or (self._options.flatten and stat.S_ISDIR(member.kind)):
                continue
            if stat.S_ISCHR(member.kind):
                raise Failure(f"the archive's member {name} is a device or a pipe", "Name it in `exclude`.")
            if stat.S_ISREG(member.kind):
                member.sha1 = digest(member.chunks())
            elif member.kind == HARD_LINK:
                member.target = self._options.renamed(member.target) or ""
                if member.target not in self.members:
                    raise Failure(
                        f"the archive's member {name} is a hard link to a file that is not unpacked"
                    )
                if member.target == name:
                    continue
            self.members.pop(name, None)  # The later of two wins, and keeps its place in the order.
            self.members[name] = member
        self._check_whole()

    def _check_whole(self) -> None:
        if absent := self._options.never_found():
            raise Failure(f"not found in the archive: {', '.join(absent)}")
        for name in self.members:
            if any(it in self.members and not stat.S_ISDIR(self.members[it].kind) for it in _parents(name)):
                raise Failure(
                    f"the archive's member {name} lies under a link, so it could land outside `dest`"
                )

    def apply(self) -> list[str]:
        """The names that changed."""
        changed = [name for name, member in self.members.items() if self._put(name, member)]
        folders = {name: it for name, it in self.members.items() if stat.S_ISDIR(it.kind)}
        # Folders come last, since a mode may forbid writing in them and writing sets their time.
        for name, member in reversed(folders.items()):
            path = followed(self._path(name))
            if not os.path.isdir(path) or (self._options.keep_folders and name not in changed):
                continue
            if apply_attributes(self._context, path, self._attributes(member)).changed:
                changed.append(name)
            if changed:
                self._set_time(path, member)
        for name in self._tops - self.members.keys():
            path = self._path(name)
            if os.path.isdir(path) and apply_attributes(self._context, path, self._given).changed:
                changed.append(name)
        return sorted(set(changed))

    def _path(self, name: str) -> str:
        return self._dest if name == "." else os.path.join(self._dest, name)

    def _put(self, name: str, member: Member) -> bool:
        context, path = self._context, self._path(name)
        make_folders(
            context, os.path.dirname(path), UNSPECIFIED.but(owner=self._given.owner, group=self._given.group)
        )
        attributes = self._attributes(member)
        if stat.S_ISDIR(member.kind):
            writable = None if attributes.mode is None else attributes.mode | 0o700
            return make_folders(context, path, attributes.but(mode=writable, attributes=None)).changed
        status = status_of(path)
        if status and (
            self._options.keep_old or (self._options.keep_newer and status.st_mtime >= member.mtime)
        ):
            return False
        if member.kind == HARD_LINK:
            source = self._path(member.target)
            if status and os.path.lexists(source) and os.path.samestat(status, os.lstat(source)):
                return False
            make_link(context, path, source, hard=True)
            return True
        if stat.S_ISLNK(member.kind):
            changed = ensure_symlink(context, path, member.target).changed
            return (os.path.islink(path) and apply_attributes(context, path, attributes).changed) or changed
        changed = write_file(
            context, path, member, attributes, make_parents=True, follow=False, durable=False
        ).changed
        if changed:
            self._set_time(path, member)
        return changed

    def _set_time(self, path: str, member: Member) -> None:
        if not (self._context.check or self._options.touch or self._given.attributes):
            self._context.preserve(path, "attributes")
            os.utime(path, (member.mtime, member.mtime))

    def _attributes(self, member: Member) -> FileAttributes:
        """The task's, and the archive's where the task is silent."""
        given, options = self._given, self._options
        is_folder = stat.S_ISDIR(member.kind)
        mode = member.mode if member.mode is not None else (0o777 if is_folder else 0o666) & ~umask()
        mode = mode if options.same_permissions else mode & 0o777 & ~umask()
        owner, group = given.owner, given.group
        if options.same_owner and member.owner and member.group:
            user = None if options.numeric_owner else self._user(member.owner[0])
            team = None if options.numeric_owner else self._group(member.group[0])
            owner = owner or str(user.uid if user else member.owner[1])
            group = group or str(team.gid if team else member.group[1])
        mode = mode if given.mode is None else resolve_mode(given.mode, mode, is_folder)
        return given.but(mode=mode, owner=owner, group=group)


def _parents(name: str) -> Iterator[str]:
    while name := os.path.dirname(name):
        yield name
