from smallclass.batching import batch_by_size


def test_batches_keep_the_order_and_both_limits():
    items = ["aaaaaaaa", "a", "aaa", "aa", "a", "a", "a", "a"]
    batches = list(batch_by_size(items, len, max_size=5, max_count=3))
    assert batches == [["aaaaaaaa"], ["a", "aaa"], ["aa", "a", "a"], ["a", "a"]]
    assert list(batch_by_size([], len, max_size=5)) == []
