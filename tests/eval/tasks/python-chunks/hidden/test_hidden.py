import unittest

from batches import chunks


class Test(unittest.TestCase):
    def test_short_last(self):
        self.assertEqual(chunks([1, 2, 3], 2), [[1, 2], [3]])

    def test_edges(self):
        self.assertEqual(chunks([], 3), [])
        self.assertEqual(chunks([1, 2], 2), [[1, 2]])

    def test_bad_size(self):
        self.assertRaises(ValueError, chunks, [1], 0)
        self.assertRaises(ValueError, chunks, [1], -1)
