import unittest

from series import squares, sum_to


class Test(unittest.TestCase):
    def test_includes_n(self):
        self.assertEqual(sum_to(3), 6)

    def test_others(self):
        self.assertEqual(sum_to(0), 0)
        self.assertEqual(sum_to(1), 1)
        self.assertEqual(sum_to(100), 5050)

    def test_squares_stays(self):
        self.assertEqual(squares(3), [0, 1, 4])
