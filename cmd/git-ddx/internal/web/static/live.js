// Asks each second whether the page has changed, and applies only the differences, so that the
// focus, the scroll position and whatever is being typed stay as they are.
import { holdsText, steadily } from './seen.js';

const main = document.getElementById('main');
const offline = document.getElementById('offline');
let latestRequest = 0;
let acting = false;

// ask is fetch with the token.
export function ask(address, headers, options = {}) {
	return fetch(address, { ...options, headers: { ...headers, Authorization: `Bearer ${localStorage.getItem('token')}` }, cache: 'no-store' });
}

export function keepUpToDate() {
	followLog(() => {}, true);
	if (!main.dataset.version) return;
	const poll = async () => {
		// An action's own refresh must be the last, so that the page then shows its outcome.
		if (!document.hidden && !acting) await refresh(main.dataset.version);
		setTimeout(poll, offline.hidden ? 800 : 5000);
	};
	setTimeout(poll, 800);
}

export async function refresh(version) {
	const request = ++latestRequest;
	acting = !version;
	version ??= '"unknown"';
	try {
		const response = await ask(location.href, { 'If-None-Match': version });
		const text = await response.text();
		if (request !== latestRequest) return;
		const fresh = response.status === 304 ? main : new DOMParser().parseFromString(text, 'text/html').getElementById('main');
		// A page that fails now is not put in place of one that somebody is typing in.
		if (!fresh || response.status >= 400 && !main.querySelector('[data-problem]')) {
			return complain(fresh?.querySelector('[data-problem]').textContent ?? text);
		}
		offline.hidden = true;
		if (fresh !== main) {
			steadily(() => followLog(() => update(main, fresh)));
			document.dispatchEvent(new Event('updated'));
		}
	} catch {
		complain("'git ddx web' does not answer.");
	} finally {
		if (request === latestRequest) acting = false;
	}
}

function complain(reason) {
	offline.textContent = `This page is not up to date. ${reason}`;
	offline.hidden = false;
}

// followLog keeps a running attempt's log at its end, unless the reader has scrolled up.
function followLog(change, always = false) {
	const before = document.querySelector('[data-follow]');
	const atEnd = always || !before || before.scrollHeight - before.scrollTop - before.clientHeight < 24;
	change();
	const log = document.querySelector('[data-follow]') ?? before;
	if (log && atEnd) log.scrollTop = log.scrollHeight;
}

// What the reader or this script has set on an element, and the server knows nothing of.
const readersOwn = new Set(['open', 'disabled', 'aria-busy', 'data-chosen', 'data-changed', 'data-drafts']);

function update(node, fresh) {
	if (node.nodeType !== Node.ELEMENT_NODE) {
		if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
		return;
	}
	if (node.hasAttribute('data-keep') || node.isEqualNode(fresh)) return;
	for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
		const value = fresh.getAttribute(name);
		if (readersOwn.has(name) || value === node.getAttribute(name)) continue;
		if (value === null) node.removeAttribute(name);
		else node.setAttribute(name, value);
	}
	updateChildren(node, fresh);
}

// A child with an ID is matched by that, and any other with the next of its kind.
function updateChildren(parent, fresh) {
	const keyOf = node => `${node.nodeName} ${node.id ?? ''}`;
	const spare = new Map();
	for (const child of parent.childNodes) {
		if (!spare.has(keyOf(child))) spare.set(keyOf(child), []);
		spare.get(keyOf(child)).push(child);
	}
	const wanted = [...fresh.childNodes].map(child => {
		const match = spare.get(keyOf(child))?.shift();
		if (match) update(match, child);
		return match ?? child;
	});
	for (const child of [...spare.values()].flat()) {
		if (child.hasAttribute?.('data-added')) continue;
		if (holdsText(child)) child.toggleAttribute('data-gone', true); // until the person has sent or cleared it
		else child.remove();
	}
	// Moving an element would take the focus from it, so what is out of place moves around those.
	let next = parent.firstChild;
	for (const child of wanted) {
		while (next?.matches?.('[data-added], [data-gone]')) next = next.nextSibling;
		if (child === next || child.parentNode === parent && child.contains(document.activeElement)) next = child.nextSibling;
		else parent.insertBefore(child, next);
	}
}
