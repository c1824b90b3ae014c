"""Sort a product list into a shop's own categories: python examples/sort_products.py"""

from collections import defaultdict

from lexsem import Failure, LexSem

LABELS = [
    "Clothing & Shoes",
    "Furniture",
    "Kitchen > Small Appliances",
    "Electronics",
    "Beer, Wine & Spirits",
    {"name": "Pantry", "description": "dry, tinned and bottled food"},
    {"name": "DIY & Tools", "examples": ["claw hammer", "wall plugs, 100 pack"]},
]
PRODUCTS = [
    "Halvard women's cropped denim jacket, stonewash, size M",
    "Ergonomic mesh office chair w/ headrest",
    "BRAUNFELD 2-SLOT TOASTER 900W",
    "noise cancelling earbuds usb-c",
    "Rioja Reserva 2019 75cl",
    "pearl barley 500g",
    "18V brushless impact driver (bare)",
    "annual travel insurance",
]

shelves = defaultdict(list)
for product, answer in zip(PRODUCTS, LexSem.load().classify(PRODUCTS, LABELS), strict=True):
    if isinstance(answer, Failure) or not answer.labels:
        shelves["(unsorted)"].append(product)
    else:
        [best] = answer.labels
        shelves[best.name].append(f"{product} ({best.score:.2f})")

for label, products in sorted(shelves.items()):
    print(f"{label}: {'; '.join(products)}")
