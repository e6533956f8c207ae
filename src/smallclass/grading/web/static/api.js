// Requests are sent one at a time, so that decisions and undo reach the server in order.

// Also where a new link is pasted into a tab that is already open.
addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
if (location.hash.startsWith("#token=")) {
  localStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", "/");
}

let lastRequest = Promise.resolve();
let pendingCount = 0;

addEventListener("beforeunload", (event) => pendingCount && event.preventDefault());

export async function sendRequest(name, body = {}) {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}` },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("smallclass is not running. Run the same command again: earlier marks are saved.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The request failed with status ${response.status}. See the terminal.`);
}

export function callApi(name, body) {
  const weight = Number(name === "decide");
  pendingCount += weight;
  const request = lastRequest
    .then(async () => (await sendRequest(name, body)).json())
    .finally(() => (pendingCount -= weight));
  lastRequest = request.catch(() => {});
  return request;
}
