"""A folder of Parquet files gives each row once, with the labels that its names spell."""

import pandas as pd
import pytest

import bootwise as bw
from bootwise.errors import DataError


def write(path, values=(1.0, 2, 6)):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"x": values}).to_parquet(path)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["00501", "01234", "1234"], ["00501", "01234", "1234"]),
        (["2", "10", "100000000000000001"], ["2", "10", "100000000000000001"]),
        (["a%20b", "c", "__HIVE_DEFAULT_PARTITION__"], ["a b", "c"]),
    ],
)
def test_partition_names_keep_their_identity_and_order(tmp_path, names, labels):
    for at, name in enumerate(names):
        write(tmp_path / f"g={name}" / "rows.parquet", [at - 1.0, at, at + 1])
    result = bw.bootstrap(bw.parquet(tmp_path, "x"), "mean", by="g", nan_policy="omit", rng=0)
    assert list(result.estimate) == pytest.approx(range(len(labels)))
    assert all(label in name for label, name in zip(labels, result.names, strict=True))


@pytest.mark.parametrize("opened", [".", "table", "table/data"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused(tmp_path, opened, log, kind):
    write(tmp_path / "table/data/removed.parquet")
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).write_text("{}")
    with pytest.raises(DataError, match=kind):
        bw.parquet(tmp_path / opened)


def test_a_linked_file_is_not_counted_twice(tmp_path):
    write(tmp_path / "monday.parquet")
    (tmp_path / "latest.parquet").symlink_to("monday.parquet")
    with pytest.raises(DataError, match="the same file"):
        bw.parquet(tmp_path)
