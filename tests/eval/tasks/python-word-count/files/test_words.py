import unittest

from words import count_words


class Test(unittest.TestCase):
    def test_case(self):
        self.assertEqual(count_words("Go go"), {"go": 2})
