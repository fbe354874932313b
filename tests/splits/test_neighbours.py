import numpy as np

from lesionlab.splits.neighbours import LENGTH, near_neighbours


def as_vectors(values):
    return np.rint(LENGTH * values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.int8)


def test_twins_are_found_among_more_vectors_than_a_leaf_holds():
    random = np.random.default_rng(0)
    values = random.standard_normal((3000, 48))
    vectors = as_vectors(np.concatenate([values, values + 0.3 * random.standard_normal(values.shape)]))
    owners = np.arange(6000) // 10
    assert np.mean(((np.arange(6000) + 3000) % 6000 == near_neighbours(vectors, owners).T).any(axis=0)) > 0.99


def test_an_image_is_never_its_own_neighbour():
    vectors = as_vectors(np.array([[1, 0, 0], [1, 0.1, 0], [1, 1, 0]]))
    assert near_neighbours(vectors, np.array([0, 0, 1])).tolist() == [[2, -1, -1], [2, -1, -1], [1, -1, -1]]
    assert (near_neighbours(vectors, np.array([0, 0, 0])) == -1).all()


def test_the_search_ends_when_all_vectors_are_equal():
    owners = np.arange(2000) % 2
    assert (owners[near_neighbours(as_vectors(np.ones((2000, 48))), owners)[:, 0]] == 1 - owners).all()
