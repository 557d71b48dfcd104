import unittest

from batches import chunks


class Test(unittest.TestCase):
    def test_short_last(self):
        self.assertEqual(chunks([1, 2, 3], 2), [[1, 2], [3]])
