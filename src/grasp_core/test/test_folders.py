from grasp_core.files.folders import caching


def test_two_writers_may_derive_the_same_cached_file_at_once(tmp_path):
    path = tmp_path / "cache" / "mesh.stl"
    with caching(path) as slow:
        slow.write(b"whole")
        with caching(path) as quick:
            quick.write(b"whole")
    assert path.read_bytes() == b"whole" and [*path.parent.iterdir()] == [path]
