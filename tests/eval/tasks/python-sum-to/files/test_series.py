import unittest

from series import squares, sum_to


class Test(unittest.TestCase):
    def test_includes_n(self):
        self.assertEqual(sum_to(3), 6)
