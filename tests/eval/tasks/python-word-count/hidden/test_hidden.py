import unittest

from words import count_words


class Test(unittest.TestCase):
    def test_case(self):
        self.assertEqual(count_words("Go go"), {"go": 2})

    def test_whitespace(self):
        self.assertEqual(count_words(" a\tB\n\nb  "), {"a": 1, "b": 2})
        self.assertEqual(count_words(""), {})
