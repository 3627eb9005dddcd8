<?php
// A shop's page, which Twig compiles and renders afresh for each request.
require '/usr/share/php/Twig/autoload.php';

$twig = new Twig\Environment(new Twig\Loader\ArrayLoader([
    'layout' => '<title>{% block title %}{% endblock %}</title><ul>{% block rows %}{% endblock %}</ul>',
    'basket' => '{% extends "layout" %}{% block title %}{{ items|length }} items{% endblock %}{% block rows %}
        {% for item in items|filter(each => each.price > 3) %}
          <li class="{{ cycle(["odd", "even"], loop.index) }}">{{ item.name|title }}: {{ item.price|number_format(2) }}
        {% endfor %}{% endblock %}',
]));
$items = array_map(fn ($number) => ['name' => "item <$number>", 'price' => $number / 7], range(1, 400));
echo $twig->render('basket', ['items' => $items]);
