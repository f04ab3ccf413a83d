// Every node is built here, and strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** Say something in the footer, until the next edit. */
export const notify = (...children) => byId("notice").replaceChildren(...children);

const TOKEN = new RegExp(
  [
    /(?<comment>(?<=^|\s)#.*)/,
    /(?<key>"[^"\\]*"(?=\s*:)|(?<=^[\s-]{0,80}|[{,] ?)[\w$][\w./:-]*(?=:(?:\s|$)))/,
    /(?<slot>\$\{[^}]*\})/,
    /(?<string>"(?:[^"\\$]|\\.|\$(?!\{))*"|(?<!\w)'[^']*')/,
    /(?<literal>(?<![\w.-])(?:-?\d+(?:\.\d+)?|true|false|null)(?![\w-]))/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);
const LONGEST_COLOURED_LINE = 1000;

/** One line of YAML or JSON, as text and coloured spans. */
export function coloured(line) {
  if (line.length > LONGEST_COLOURED_LINE) return [line];
  const nodes = [];
  let done = 0;
  for (const match of line.matchAll(TOKEN)) {
    const className = Object.keys(match.groups).find((name) => match.groups[name]);
    nodes.push(line.slice(done, match.index), el("span", { className }, match[0]));
    done = match.index + match[0].length;
  }
  return [...nodes, line.slice(done)];
}

export function code(text) {
  const lines = text.trimEnd().split("\n");
  return el("pre", {}, ...lines.map((line) => el("span", {}, ...coloured(line), "\n")));
}
