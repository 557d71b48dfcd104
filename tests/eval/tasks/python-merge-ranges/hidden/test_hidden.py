import unittest

from ranges import merge


class Test(unittest.TestCase):
    def test_unsorted(self):
        self.assertEqual(merge([(5, 6), (1, 2)]), [(1, 2), (5, 6)])

    def test_inside(self):
        self.assertEqual(merge([(1, 9), (2, 3)]), [(1, 9)])

    def test_touching(self):
        self.assertEqual(merge([(3, 4), (1, 3), (2, 2)]), [(1, 4)])
        self.assertEqual(merge([]), [])

    def test_input_stays(self):
        given = [(5, 6), (1, 2)]
        merge(given)
        self.assertEqual(given, [(5, 6), (1, 2)])
