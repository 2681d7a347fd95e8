// History takes the hub much longer than the list, and changes slowly. So it is asked for apart, and seldom.
const recallEvery = 30000;
const spans = [["", "all time"], ["30d", "30 days"], ["7d", "7 days"], ["24h", "24 hours"], ["90m", "90 minutes"], ["10m", "10 minutes"]];
let past = {}; // the last answer, with the question that it is for
let recalling = {};

const showsTrend = () => place.has("board") || place.get("view") === "trends";
const question = () => JSON.stringify(["board", "view", "group", "before", "after", "since", "subject"].map(name => place.get(name)));
const spanMenu = () => menu("since", "Over", spans);

// askHistory narrows its question to the board and the span of the place. A board's id is already fit for an address.
async function askHistory(path, query, signal) {
  const within = new URLSearchParams({...query, since: place.get("since") ?? ""});
  const answer = await get(`api/history${path}?${within}&board=${place.get("board") ?? ""}`, signal);
  if (answer.error) throw new Error(answer.error);
  return answer;
}

async function recall(isUrgent) {
  const asked = question();
  if (!isUrgent && recalling.asked === asked && performance.now() < recalling.next) return;
  recalling.stop?.abort();
  const mine = recalling = {asked, next: performance.now() + recallEvery, stop: new AbortController()};
  if (!showsTrend() && !place.get("group")) return;
  let answer;
  try {
    answer = await (showsTrend() ? loadTrend : loadChange)(mine.stop.signal);
  } catch (error) {
    answer = {error: error instanceof TypeError ? "no connection" : error.message};
  }
  if (mine !== recalling) return; // a later question has taken over
  past = {...answer, asked, at: new Date()};
  render();
}

// awaitPast holds a new view back for its history, which would otherwise push rows away from under the pointer.
function awaitPast() {
  const answered = recall();
  return past.asked === question() || Promise.race([answered, new Promise(resolve => setTimeout(resolve, patience / 2))]);
}

// withPast shows an answer only under the question that it is for.
function withPast(show) {
  if (past.asked !== question()) return note("Reading the history…");
  const again = h("button", {"data-do": "recall"}, "Read it again");
  if (past.error) return [warning(`The history cannot be shown: ${past.error}.`), again];
  return [show(past), note(`This history is as of ${date(past.at).slice(-8)}. `, again)];
}

