#include "core/support/strings.h"
#include "harness/reports/page.h"
#include "harness/reports/palette.h"

namespace passproof::reports {
namespace {

constexpr std::string_view kRules = R"(
* { box-sizing: border-box }
body { margin: 0; background: var(--shade); color: var(--ink); font: 15px/1.5 system-ui, sans-serif }
main { max-width: 76rem; margin: auto; padding: 1.75rem clamp(.5rem, 3vw, 2rem); overflow-wrap: anywhere }
code, pre, dd, .witness, .chips { font: 13px/1.6 ui-monospace, monospace }
pre { margin: 0; white-space: pre-wrap }
ul { list-style: none; margin: 0; padding: 0 }
a { color: var(--blue) }
h1 { margin: 0 0 .25rem; font-size: 1.7rem; line-height: 1.25; color: var(--tone) }
h2 { margin: 0 0 .75rem; font-size: 1.15rem; line-height: 1.35 }
h3 { margin: 1.1rem 0 .35rem; font-size: .95rem }
p { margin: 0 0 .6rem }
section { margin-top: 1rem; padding: 1.1rem clamp(.6rem, 2vw, 1.4rem); background: var(--paper);
  border: 1px solid var(--rule); border-radius: 10px }
details { margin-top: .6rem }
summary { cursor: pointer; color: var(--muted); font-size: .9rem }
details[open] summary { margin-bottom: .5rem }
.over, header pre, dt, figcaption, .legend, .absent, .passes pre, .features { color: var(--muted) }
.over { margin-bottom: .3rem }
.over .badge { margin-right: .6rem }
.command { user-select: all }
section .command { padding: .5rem .75rem; background: var(--shade); border-radius: 6px }

.passed, .proved, .approximates { --tone: var(--green); --tint: var(--green-tint) }
.bounded { --tone: var(--blue); --tint: var(--blue-tint) }
.tested { --tone: var(--amber); --tint: var(--amber-tint) }
.skipped, .unsupported { --tone: var(--muted); --tint: var(--box) }
.failed, .error, .refuted { --tone: var(--red); --tint: var(--red-tint) }
.badge { display: inline-block; padding: 0 .55rem; border-radius: 1rem; font-size: .8rem; font-weight: 600;
  color: var(--tone); background: var(--tint); white-space: nowrap }

.counts { display: flex; flex-wrap: wrap; gap: .5rem; margin-top: 1rem }
.counts li { flex: 1 0 auto; padding: .35rem .9rem; border: 1px solid var(--tone); border-radius: 10px;
  color: var(--tone); background: var(--tint) }
.counts b { font-size: 1.35rem; margin-right: .2rem }
.counts .none { --tone: var(--muted); --tint: transparent; border-color: var(--rule) }
.bar { display: flex; align-self: center; height: .55rem; border-radius: 1rem; overflow: hidden;
  background: var(--rule) }
.bar i { background: var(--tone, var(--blue)) }
.passes li, .results li { display: grid; gap: .1rem 1rem; padding: .35rem 0; align-items: baseline;
  border-top: 1px solid var(--rule); font-size: .9rem }
.passes li { grid-template-columns: 1fr 1fr 3.5fr }
.passes i { min-width: 3px }
.passes pre { grid-column: 1 / -1 }
.results li { grid-template-columns: 6.5rem 1fr 1fr; justify-items: start }

dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: .1rem 1rem; margin: 0; align-items: baseline }
dd { margin: 0; white-space: pre-wrap }
.notes { margin-bottom: .9rem; font-size: .9rem }
.notes dt { white-space: nowrap }
.pair { display: flex; flex-wrap: wrap; gap: .75rem }
figure { flex: 1 1 min-content; margin: 0; min-width: 0; border: 1px solid var(--rule); border-radius: 8px }
figcaption { padding: .3rem .75rem; border-bottom: 1px solid var(--rule); font-size: .85rem }
figcaption b { margin-right: .4rem; color: var(--ink); text-transform: capitalize }
figure div { padding: .75rem; overflow-x: auto }
svg { display: block; margin: auto; max-width: 100%; height: auto }
svg text { white-space: pre }
.absent { padding: 1.5rem 0; text-align: center }
.notice { padding: .4rem .75rem; border-radius: 6px; color: var(--amber); background: var(--amber-tint) }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.2rem; margin-top: .5rem; font-size: .85rem }
.legend li::before { content: ""; display: inline-block; width: 1.1rem; height: .65rem; margin-right: .4rem;
  border: 1px dashed var(--line); border-radius: 3px }
.legend .key-changed::before { border: 1px solid var(--amber); background: var(--amber-tint) }
.legend .key-expected::before { border: 2px solid var(--blue); background: var(--blue-tint) }
.legend .key-wrong::before { border: 2px solid var(--red); background: var(--red-tint) }
.legend .key-control::before { height: .3rem; border-width: 2px 0 0; border-radius: 0 }

.legend .key-added::before { border: 0; background: var(--line) }
.legend .key-kept::before { border: 0; background: var(--red) }
.legend .key-total::before { height: .3rem; border: solid var(--blue); border-width: 2px 0 0; border-radius: 0 }
table { width: 100%; margin-top: .6rem; border-collapse: collapse; font-size: .85rem }
th, td { padding: .15rem .5rem; border-top: 1px solid var(--rule); text-align: right }
th:first-child, td:first-child { text-align: left }
.chips { display: flex; flex-wrap: wrap; gap: .25rem }
.chips li { padding: 0 .45rem; border-radius: 4px; color: var(--muted); background: var(--shade) }
.seen li { color: var(--blue); background: var(--blue-tint) }
.features { columns: 18rem; column-gap: 2rem; font-size: .9rem }
.features li { display: grid; grid-template-columns: 11rem 1fr 2.6rem; gap: .5rem; break-inside: avoid }

@media (max-width: 44rem) {
  figure { flex-basis: 100% }
  .passes li, .results li { grid-template-columns: 1fr }
}
)";

std::string variables(std::string_view Color::* shade) {
  return join(kPalette, " ",
              [&](const Color& color) { return fmt::format("--{}: {};", color.name, color.*shade); });
}

}  // namespace

std::string page_style() {
  const std::string recoloring = join(kPalette, "\n", [](const Color& color) {
    return fmt::format(R"([fill="{0}"] {{ fill: var(--{1}) }} [stroke="{0}"] {{ stroke: var(--{1}) }})",
                       color.light, color.name);
  });
  return fmt::format(
      "\n:root {{ color-scheme: light dark; {} }}\n@media (prefers-color-scheme: dark) {{ :root {{ {} }} "
      "}}\n{}{}",
      variables(&Color::light), variables(&Color::dark), recoloring, kRules);
}

}  // namespace passproof::reports
