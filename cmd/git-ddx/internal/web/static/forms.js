// Sends forms in the background, and shows their progress and their outcome.
import { ask, refresh } from './live.js';
import { seenBy, told } from './seen.js';

// keys has a form's key until its outcome is known, so that sending it again does it only once.
const keys = new WeakMap();

export function sendForms() {
	const earlier = JSON.parse(sessionStorage.getItem('outcome'));
	sessionStorage.removeItem('outcome');
	if (earlier) showOutcome(newToast(), earlier);

	document.addEventListener('submit', async event => {
		const form = event.target;
		if (form.method !== 'post') return;
		event.preventDefault();
		if (form.ariaBusy) return;
		const address = event.submitter?.getAttribute('formaction') ?? form.getAttribute('action');
		const toast = newToast();
		const showProgress = text => toast.show('working', text);
		showProgress('Working…');
		form.ariaBusy = 'true';
		if (!keys.has(form)) keys.set(form, crypto.randomUUID());
		const body = form.enctype === 'multipart/form-data' ? new FormData(form) : new URLSearchParams(new FormData(form));
		body.set('key', keys.get(form));
		body.set('seen', seenBy(form));
		let outcome = await send(address, body, showProgress);
		if (outcome.ask) {
			body.set('confirmed', 'yes');
			outcome = confirm(outcome.error) ? await send(address, body, showProgress) : { done: 'Nothing was done', declined: true, warnings: [] };
		}
		const accepted = outcome.done && !outcome.declined;
		if (accepted) form.dispatchEvent(new Event('accepted'));
		if (outcome.go) { // the form stays busy until the next page has come
			sessionStorage.setItem('outcome', JSON.stringify(outcome));
			location.assign(outcome.go);
			return;
		}
		if (accepted) form.reset();
		if (!outcome.unanswered) keys.delete(form);
		for (const [name, value] of Object.entries(outcome.now ?? {})) form.elements[`was.${name}`].value = value;
		if (document.getElementById('main').dataset.version) await refresh();
		if (!outcome.unanswered) told(form);
		form.ariaBusy = null;
		showOutcome(toast, outcome);
	});
	document.addEventListener('input', ({ target }) => keys.delete(target.form));
}

// send returns the last line of the answer, with the warnings that came before it.
async function send(address, body, showProgress) {
	const warnings = [];
	try {
		const response = await ask(address, {}, { method: 'POST', body });
		if (response.headers.get('Content-Type') !== 'application/x-ndjson') return { error: await response.text(), warnings };
		const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
		for (let rest = '', piece; !(piece = await reader.read()).done;) {
			const lines = (rest + piece.value).split('\n');
			rest = lines.pop();
			for (const message of lines.map(line => JSON.parse(line))) {
				if (message.done || message.error) return { ...message, warnings };
				if (message.warning) warnings.push(message.warning);
				if (message.progress) showProgress(message.progress);
			}
		}
	} catch { /* reported below */ }
	return { error: "'git ddx web' did not answer, so this may or may not have been done", hint: 'start it again, and look', unanswered: true, warnings };
}

function showOutcome(toast, { done, error, hint, warnings }) {
	toast.show(done ? 'done' : 'refused', done ?? error, [hint && `hint: ${hint}`, ...warnings].filter(Boolean));
	if (done && warnings.length === 0) setTimeout(toast.remove, 5000);
}

function element(name, properties) {
	return Object.assign(document.createElement(name), properties);
}

function newToast() {
	const toasts = document.getElementById('toasts');
	toasts.querySelector('.refused')?.remove();
	const toast = toasts.appendChild(element('div'));
	const remove = () => toast.remove();
	return {
		remove,
		show(kind, text, notes = []) {
			toast.className = `toast ${kind}`;
			toast.replaceChildren(
				element('button', { textContent: '×', ariaLabel: 'Dismiss', onclick: remove }),
				element('p', { textContent: text }),
				...notes.map(note => element('p', { textContent: note, className: 'muted' })),
			);
		},
	};
}
