import unittest

from tags import add_tag


class Test(unittest.TestCase):
    def test_calls_are_apart(self):
        add_tag("a")
        self.assertEqual(add_tag("b"), ["b"])

    def test_in_place(self):
        given = []
        add_tag("a", given)
        add_tag("a", given)
        self.assertEqual(given, ["a"])
