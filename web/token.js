// The bearer token. It lasts through a reload of this tab, and is in no address or cookie.

const KEY = "ergtop-token";
let token = null;

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // the browser's settings may forbid it
  }
}

export const getToken = () => token ?? withStorage((storage) => storage.getItem(KEY));

export function setToken(text) {
  token = text?.trim() || null;
  withStorage((storage) => (token ? storage.setItem(KEY, token) : storage.removeItem(KEY)));
}

// Whether the address had one. URLSearchParams would turn base64's + into a space.
export function takeTokenFromAddress() {
  const found = location.hash.match(/^#token=(.*)/);
  if (!found) return false;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    setToken(decodeURIComponent(found[1]));
  } catch {
    setToken(found[1]);
  }
  return true;
}
