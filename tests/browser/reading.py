"""Reads the case browser as a visitor sees it."""

import json


def settle(page):
    """Wait until the browser shows the view that its address names."""
    page.wait_for_function("document.getElementById('rt-browser')?.dataset.shows === location.hash")
    return page


def count(page):
    return int(settle(page).locator(".rt-count").inner_text().split()[0].replace(",", ""))


def ids(page):
    return settle(page).locator(".rt-case h2").all_text_contents()


def all_ids(page):
    """The ids on this page of cases and on the later ones."""
    found = ids(page)
    while (turn := page.locator(".rt-pager a", has_text="Next")).count():
        turn.click()
        found += ids(page)
    return found


def counts_at(page, filters):
    """The stated count and the number of cards, for each filter in turn."""
    return settle(page).evaluate(
        """async (filters) => {
            const root = document.getElementById("rt-browser"), seen = [];
            root.hidden = true; // laying out thousands of views would take most of the time
            for (const filter of filters) {
                const shown = new Promise((done) => root.addEventListener("shown", done, { once: true }));
                location.replace(`#${filter}&page=1`);
                await shown;
                const stated = root.querySelector(".rt-count") ?? root.querySelector(".rt-problem");
                seen.push([stated.textContent, root.querySelectorAll(".rt-case").length]);
            }
            return seen;
        }""",
        filters,
    )


def workings_in(path):
    script = path.read_text(encoding="utf-8")
    return json.loads(script[script.index("(") + 1 : script.rindex(")")])
