"""Inputs that another program changes, and outputs that would destroy an input."""

import os

import numpy as np
from support import OLD, PROGRAM, Case, as_root


class Changes(Case):
    def meddled(self, words, meddle, call="ftruncate 1", **options):
        """Calls `meddle` with the path of "in", by default once the output has been written."""
        self.folder.write("in", self.GIVEN)
        path = self.folder.path / "in"
        os.utime(path, (1, 1))  # A coarse clock could give the next write the same time.
        return self.folder.run_with_pause(f"-t u64 {words}", call, lambda _: meddle(path), **options)

    @staticmethod
    def append(path):
        with open(path, "ab") as file:
            file.write(b"appended")

    def rewrite(self, path):
        path.write_bytes(self.SORTED)

    def rename_onto(self, path):
        self.folder.write("new", b"replaced")
        os.rename(self.folder.path / "new", path)

    def test_sorting_in_place_keeps_another_writers_bytes(self):
        os.symlink("in", self.folder.path / "link")
        self.folder.write("index", np.arange(len(self.KEYS), dtype="u8"))
        for meddle, left in (
            (self.append, self.GIVEN + b"appended"),
            (self.rewrite, self.SORTED),
            (self.rename_onto, b"replaced"),
        ):
            for words in ("in -o in", "link -o in", "in -o link", "-o in", "--permute index in -o in"):
                with open(self.folder.path / "in", "rb") as redirected:
                    outcome = self.meddled(words, meddle, "fsync 1", stdin=redirected)
                self.assert_refused(outcome, "nothing writes", context=words)
                self.assert_same(self.folder.read("in"), left, words)

    def test_a_hard_link_is_the_same_file(self):
        os.link(self.folder.path / "in", self.folder.path / "link")
        self.assert_refused(self.meddled("in -o link", self.append), "'link' changed")

    def test_a_rewritten_input_is_an_error_in_every_mode(self):
        for mode in ("", "--verify -S1M", "--dump", "--checksum", "--histogram"):
            for data in (self.SORTED, self.SORTED + bytes(8)):
                outcome = self.meddled(
                    f"{mode} in -o out", lambda path, d=data: path.write_bytes(d), "pread 5"
                )
                self.assert_refused(outcome, "'in' was rewritten", context=mode)
                self.assertEqual(self.folder.read("out"), OLD)

    def test_a_rewritten_index(self):
        index = np.arange(len(self.KEYS), dtype="u8")
        self.folder.write("index", index)
        os.utime(self.folder.path / "index", (1, 1))
        outcome = self.meddled("--permute index in -o out", lambda _: self.folder.write("index", index))
        self.assert_refused(outcome, "'index' was rewritten")

    def test_harmless_changes(self):
        for meddle in (self.append, self.rename_onto, os.remove):
            self.assert_sorted(self.meddled("in -o out", meddle))
        self.assert_sorted(self.meddled("in -o in", lambda path: path.chmod(0o600)), "in")

    def test_an_input_as_the_redirected_output(self):
        for mode in ("ab", "r+b"):
            with open(self.folder.path / "in", mode) as file:
                self.assert_refused(self.folder.run("-t u64 in", stdout=file), "'in'", "-o")
            self.assert_untouched()

    def test_a_report_never_replaces_an_input(self):
        os.symlink("in", self.folder.path / "link")
        for report in ("--checksum", "--histogram", "--dump", "--index"):
            for files in ("in -o in", "/dev/null in -o link", "-o in"):
                with open(self.folder.path / "in", "rb") as redirected:
                    outcome = self.folder.run(f"-t u64 {report} {files}", stdin=redirected)
                self.assert_refused(outcome, report, "overwrite")
                self.assert_same(self.folder.read("in"), self.GIVEN)

    @as_root
    def test_a_sticky_directory_is_found_before_the_work(self):
        user = self.as_another_user()
        self.folder.path.chmod(0o1777)
        for mode in (0o666, 0o622):
            (self.folder.path / "out").chmod(mode)
            # The work would find the partial record first.
            self.assert_refused(self.folder.run("-t u64 -o out", bytes(9), **user), "'out'", "sticky")
        os.chown(self.folder.path / "out", user["user"], -1)
        self.assert_sorted(self.folder.run("-t u64 in -o out", **user))

    def test_a_mount_point_is_found_before_the_work(self):
        self.folder.write("script", f"mount --bind in out && exec {PROGRAM} -t u64 -o out".encode())
        outcome = self.folder.run("--map-root-user --mount sh script", bytes(9), program="unshare")
        if outcome.message.startswith(("unshare:", "mount:")):
            self.skipTest("no mount namespaces here")
        self.assert_refused(outcome, "'out'", "mount point")
