"""Sort a product list into a shop's own categories: python examples/sort_products.py"""

from collections import defaultdict

from lexsem import Failure, LexSem

# Each is judged on its own, so they should not overlap: to a dictionary, every drink is also a food.
CATEGORIES = ["food", "clothing", "furniture", "kitchen appliance", "electronics", "tool", "toy"]
PRODUCTS = [
    "air fryer", "oat milk", "cordless drill", "denim jacket", "toy car", "sourdough bread", "wireless earbuds",
    "bookshelves", "green tea", "hiking boots", "spanner", "office chair", "smartphone", "cheddar", "car insurance",
]  # fmt: skip

shelves = defaultdict(list)
answers = LexSem.load().hypernyms(PRODUCTS, candidates=CATEGORIES, top_k=1, threshold=0.5)
for product, answer in zip(PRODUCTS, answers, strict=True):
    if isinstance(answer, Failure) or not answer.hypernyms:
        shelves["(unsorted)"].append(product)
    else:
        [best] = answer.hypernyms
        shelves[best.name].append(f"{product} ({best.score:.2f})")

for category, products in sorted(shelves.items()):
    print(f"{category}: {', '.join(products)}")
