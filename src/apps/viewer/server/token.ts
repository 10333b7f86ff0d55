// The server's token. It is kept in the browser's storage, which unlike a cookie belongs to this port alone.
const KEY = "stemkit-token";

/** Leaves an address without the token, which is safe to pass on. */
export function takeTokenFromLink(): void {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  localStorage.setItem(KEY, token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** It is read each time, so that a restarted server's link, opened in any tab, serves them all. */
export function authorization(): Record<string, string> {
  const token = localStorage.getItem(KEY);
  return token === null ? {} : { Authorization: `Bearer ${token}` };
}
