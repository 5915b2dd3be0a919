// What the person has seen. A form names its subject in data-about, and that subject's version in data-seen. An action
// is sent with the version that was there when the person met the subject, and the server refuses it if that has changed.

const seen = new Map();
let pointer = null;
// unsteadyUntil is set while the control under a resting pointer is not the one that the pointer was brought to.
let unsteadyUntil = 0;
const doubleClickTime = 500;

export const seenBy = form => seen.get(form.dataset.about) ?? '';

// holdsText reports whether the person has written something in an element that is yet to be sent.
export function holdsText(node) {
	return Boolean(node.querySelector) && (node.hasAttribute('data-drafts') || [...node.querySelectorAll('textarea')].some(box => box.value.trim()));
}

// review marks the forms whose subject has changed. A result or a question stays as first seen, since the new one looks
// like the old. Anything else is plain from the page, and follows it unless the person is busy with the form.
export function review() {
	for (const form of document.querySelectorAll('form[data-about]')) {
		const { about, seen: version } = form.dataset;
		const follows = !/ (result|question)$/.test(about) && !holdsText(form) && !form.matches(':hover');
		if (!seen.has(about) || follows) seen.set(about, version);
		form.toggleAttribute('data-changed', seen.get(about) !== version);
	}
}

// told is for when the person has had the outcome of an action on a form's bead, and the page shows what followed.
export function told(form) {
	const bead = form.dataset.about?.split(' ')[0];
	for (const about of seen.keys()) {
		if (about.split(' ')[0] === bead) seen.delete(about);
	}
	review();
}

// steadily makes a change to the page, and notes whether that has put another button under the pointer.
export function steadily(change) {
	const under = () => pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest('button');
	const before = under();
	change();
	if (under() !== before) unsteadyUntil = performance.now() + doubleClickTime;
	review();
}

// guardClicks drops the second half of a double click, and a click that was aimed at something which has just moved.
export function guardClicks() {
	document.addEventListener('pointermove', ({ x, y }) => {
		if (!pointer || Math.hypot(x - pointer.x, y - pointer.y) > 4) [pointer, unsteadyUntil] = [{ x, y }, 0];
	});
	document.addEventListener('input', () => { unsteadyUntil = 0; });
	document.addEventListener('click', event => {
		const byPointer = event.detail > 0 && event.target.closest('form[method=post] button');
		if (byPointer && (event.detail > 1 || performance.now() < unsteadyUntil)) event.preventDefault();
	}, true);
}
