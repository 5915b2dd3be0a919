// Comments on the lines of a diff. They are kept for the tab, so that they outlast a turn to another page
// of the evidence, and are sent with the verdict.

export function allowComments() {
	const [, bead, attempt] = location.pathname.match(/^(.*)\/attempts\/([^/]+)$/) ?? [];
	if (!attempt) return;
	const kept = JSON.parse(sessionStorage.getItem(bead)) ?? { attempt, drafts: [] };
	const drafts = new Map(kept.attempt === attempt ? kept.drafts : []);
	// What was written about a result that has been replaced is offered for the new one, whose lines may differ.
	const carried = kept.attempt === attempt ? '' : kept.drafts.map(([place, text]) => place ? `${place}: ${text}` : text).join('\n');
	if (carried) drafts.set('', carried);
	const save = () => {
		sessionStorage.setItem(bead, JSON.stringify({ attempt, drafts: [...drafts] }));
		document.getElementById('verdict')?.toggleAttribute('data-drafts', drafts.size > 0);
		const count = document.getElementById('comment-count');
		const lines = [...drafts.keys()].filter(place => place !== '').length;
		if (count) count.textContent = lines === 0 ? '' : `${lines} ${lines === 1 ? 'comment' : 'comments'}`;
	};
	const remember = (place, text) => {
		if (text.trim()) drafts.set(place, text);
		else drafts.delete(place);
		save();
	};

	const openBelow = row => {
		if (row.nextElementSibling?.hasAttribute('data-added')) return row.nextElementSibling.querySelector('textarea');
		const place = placeOf(row);
		const note = document.createElement('tr');
		note.className = 'note';
		note.toggleAttribute('data-added');
		const cell = Object.assign(note.insertCell(), { colSpan: 3 });
		const box = Object.assign(cell.appendChild(document.createElement('textarea')), {
			rows: 2, value: drafts.get(place) ?? '', placeholder: 'What must change here?', ariaLabel: `Comment on ${place}`,
			oninput: () => remember(place, box.value),
			onkeydown: ({ key }) => {
				if (key !== 'Escape') return;
				row.closest('table').focus();
				if (!box.value.trim()) note.remove();
			},
		});
		box.setAttribute('form', 'verdict');
		row.after(note);
		return box;
	};

	const restore = () => {
		const form = document.getElementById('verdict');
		if (!form) return;
		form.onformdata = ({ formData }) => {
			for (const [place, text] of drafts) {
				if (place === '') continue;
				formData.append('location', place);
				formData.append('comment', text);
			}
		};
		const reason = form.elements.text;
		reason.value ||= drafts.get('') ?? '';
		reason.oninput = () => remember('', reason.value);
		form.addEventListener('accepted', forget);
		for (const row of drafts.size > 0 ? linesIn(document) : []) {
			if (drafts.has(placeOf(row))) openBelow(row);
		}
		save();
	};
	const forget = () => {
		drafts.clear();
		save();
	};
	restore();
	document.addEventListener('updated', restore);

	document.addEventListener('click', ({ target }) => {
		if (target.matches('[data-comments] :is(.same, .added, .removed):not(.rest) > td:not(:last-child)')) openBelow(target.parentElement).focus();
	});
	document.addEventListener('keydown', event => {
		if (!event.target.matches('[data-comments]')) return;
		const rows = linesIn(event.target);
		const at = rows.findIndex(row => row.hasAttribute('data-chosen'));
		const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
		if (step && rows[at + step]) {
			event.preventDefault();
			rows[at]?.removeAttribute('data-chosen');
			rows[at + step].toggleAttribute('data-chosen');
			rows[at + step].scrollIntoView({ block: 'nearest' });
		} else if (event.key === 'Enter' && rows[at]) {
			event.preventDefault();
			openBelow(rows[at]).focus();
		}
	});
}

function linesIn(scope) {
	return [...scope.querySelectorAll('[data-comments] :is(.same, .added, .removed):not(.rest)')];
}

// placeOf names a line as a reviewer's finding does.
function placeOf(row) {
	const [before, after] = [row.cells[0].textContent, row.cells[1].textContent];
	return `${row.closest('[data-file]').dataset.file}:${after || `${before} (removed)`}`;
}
