// The search. A row must match every term. A term in quotes is a whole name or id, and any other
// may be part of a name, a rule or a message. Case and accents never matter.

const MIN_ID_PART = 8; // a shorter word, such as "db", would be found in ids by chance
const TERM = /["\u201c\u201d]((?:\\.|[^"\u201c\u201d\\])*)["\u201c\u201d]?|\S+/g;
const HEX_ID = /[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}/g;
// Unicode does not take these letters apart into a letter and a mark.
const STROKED = { "\u00f8": "o", "\u0142": "l", "\u0111": "d", "\u0127": "h", "\u03c2": "\u03c3" };

function fold(text) {
  if (/^[ -~]*$/.test(text)) return text.toLowerCase();
  const bare = text.normalize("NFKD").replace(/\p{Mn}/gu, "").replace(/\s/g, " ");
  return bare.toUpperCase().toLowerCase().replace(/[^ -~]/g, (letter) => STROKED[letter] ?? letter);
}

/** The term that finds exactly this name. */
const quoted = (name) => `"${name.replace(/["\u201c\u201d\\]/g, "\\$&").replace(/\s/g, " ")}"`;

function searchable(list) {
  const folded = list.map(fold);
  const withoutIds = folded.map((text) => (text.length < 32 ? text : text.replace(HEX_ID, " ")));
  return { folded, withoutIds };
}

const searchTexts = searchable(texts);
const searchIds = ids.map(fold);
const searchGroups = new Map(tables.map((each) => [each, searchable(each.groups.map(({ id, name }) => `${id} ${name}`))]));

/** For each item of a list, 1 if it passes. Each distinct text is so tested only once. */
function passing(list, test) {
  const passes = new Uint8Array(list.length);
  for (let n = 0; n < list.length; n++) passes[n] = test(list[n]);
  return passes;
}

function wholeTest(whole) {
  const isId = passing(searchIds, (id) => id === whole && id !== "");
  return (row) => searchTexts.folded[row[NAME]] === whole || row[IDS].some((id) => isId[id]);
}

function wordTest(word) {
  const isLong = word.length >= MIN_ID_PART;
  const holding = ({ folded, withoutIds }) => passing(isLong ? folded : withoutIds, (text) => text.includes(word));
  const inText = holding(searchTexts);
  const inId = passing(searchIds, (id) => (isLong ? id.includes(word) : id === word));
  const [inRule, ...inGroup] = tables.map((each) => holding(searchGroups.get(each)));
  const inException = inGroup.pop();
  const inOutcome = passing(outcomes, ({ rule, exceptions }) => inRule[rule] || exceptions.some((n) => inException[n]));
  const inCell = passing(cells, ({ keys }) => keys.some((key, n) => inGroup[n][key]));
  return (row) =>
    inText[row[NAME]] ||
    inCell[row[CELL]] ||
    row[REASONS].some((reason) => inText[reason[MESSAGE]] || inOutcome[reason[OUTCOME]]) ||
    row[NOTES].some((note) => inText[note]) ||
    row[IDS].some((id) => inId[id]);
}

/** A test of a row for each term of the search. */
function searchTests(query) {
  return [...query.matchAll(TERM)].map(([word, whole]) =>
    whole === undefined ? wordTest(fold(word)) : wholeTest(fold(whole.replace(/\\(.)/g, "$1"))));
}
