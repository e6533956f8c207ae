from smallclass.classification.review.items import ReviewItem


def test_an_item_keeps_the_keys_of_existing_spool_files_and_argilla_records():
    stored = {"picked": "suspect", "text": "a", "labels": {"label": []}, "given": {"label": "1"}}
    item = ReviewItem.model_validate(stored)
    assert item.human_labels == {"label": "1"}
    assert item.model_dump(mode="json", exclude_defaults=True) == stored
