import numpy as np

import textjury


def test_flipped_labels_come_first_with_their_true_label(topics):
    texts, labels = topics(300, 4, clarity=0.6)
    noisy = [f"topic {(int(label[-1]) + 1) % 4}" if row < 12 else label for row, label in enumerate(labels)]
    suspects = textjury.audit(texts, noisy)
    caught = [suspect for suspect in suspects[:12] if suspect.row < 12]
    assert len(caught) >= 11 and len(suspects) < 30
    assert all((one.given, one.suggested) == (noisy[one.row], labels[one.row]) for one in caught)
    scores = [suspect.score for suspect in suspects]
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] <= scores[0] <= 1


def test_two_classes_keep_their_type(topics):
    texts, labels = topics(100, 2, clarity=0.7)
    truth = np.array(labels) == "topic 1"
    worst = textjury.audit(texts, truth ^ (np.arange(100) == 7))[0]
    assert worst.row == 7 and worst.suggested is bool(truth[7])


def test_a_mistyped_label_is_found_though_it_is_a_class_of_one_row(topics):
    texts, labels = topics(120, 3, clarity=0.7)
    worst = textjury.audit(texts, ["tpoic", *labels[1:]])[0]
    assert (worst.row, worst.given, worst.suggested) == (0, "tpoic", labels[0])


def test_duplicates_that_disagree_are_all_listed_and_outvote_the_model(topics):
    texts, labels = topics(120, 3, clarity=0.7)
    other = next(label for label in labels if label != labels[0])
    copies = [texts[0].upper(), texts[0] + "!", texts[1]]
    suspects = {one.row: one for one in textjury.audit(texts + copies, [*labels, other, other, labels[1]])}
    assert [suspects[row].duplicates for row in (0, 120, 121)] == [(0, 120, 121)] * 3
    assert {suspects[row].suggested for row in (0, 120, 121)} == {other}
    assert 122 not in suspects


def test_the_model_settles_a_tie_between_duplicates(topics):
    texts, labels = topics(120, 3, clarity=0.7)
    other = next(label for label in labels if label != labels[0])
    wrong, right = (one for one in textjury.audit([*texts, texts[0]], [*labels, other]) if one.duplicates)
    assert (wrong.row, wrong.suggested, right.row, right.suggested) == (120, labels[0], 0, labels[0])


def test_added_and_missing_labels_are_found(tagged_topics):
    texts, labels = tagged_topics
    noisy = [list(own) for own in labels]
    pair = next(row for row, own in enumerate(labels) if row > 1 and len(own) == 2)
    single = next(row for row, own in enumerate(labels) if row and len(own) == 1)
    noisy[single].append(next(f"tag {n}" for n in range(4) if f"tag {n}" not in labels[single]))
    noisy[pair].pop()
    suspects = textjury.audit([*texts, texts[0]], [*noisy, []], folds=3)
    worst = {one.row: one for one in suspects[:10]}
    assert [worst[row].suggested for row in (single, pair, 600)] == [labels[single], labels[pair], labels[0]]
    assert worst[600].given == [] and worst[600].duplicates == (0, 600)
