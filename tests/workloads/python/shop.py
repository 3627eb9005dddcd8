"""A small Flask service that prices a basket and renders it."""

import decimal
import json

import flask

app = flask.Flask(__name__)
PAGE = app.jinja_env.from_string("""
<table>{% for item in items %}<tr><td>{{ item.name | title }}<td>{{ item.price }}{% endfor %}</table>{{ summary }}
""")


def price(number):
    return (decimal.Decimal(number) * decimal.Decimal("1.19")).quantize(decimal.Decimal("0.01"))


@app.get("/basket/<int:count>")
def basket(count):
    items = [{"name": f"item <{number}>", "price": str(price(number))} for number in range(count)]
    return flask.render_template(PAGE, items=items, summary=json.dumps(items, indent=1))
