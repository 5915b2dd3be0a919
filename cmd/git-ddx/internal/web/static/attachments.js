// Attaches files that are chosen, pasted or dropped, and shows and saves those that a bead has.
import { ask } from './live.js';

export function allowAttachments() {
	const input = document.querySelector('#attach [type=file]');
	if (!input) return;
	const send = (event, files) => {
		if (files.length === 0) return;
		event.preventDefault();
		const chosen = new DataTransfer();
		for (const file of files) chosen.items.add(file);
		input.files = chosen.files;
		input.form.requestSubmit();
	};
	input.onclick = () => { input.value = ''; }; // so that a file which was refused can be chosen again
	input.onchange = () => input.form.requestSubmit();
	document.addEventListener('dragover', event => event.dataTransfer.types.includes('Files') && event.preventDefault());
	document.addEventListener('drop', event => send(event, [...event.dataTransfer.files]));
	document.addEventListener('paste', event => {
		// An office program puts a picture of copied text beside the text, and a browser calls every picture image.png.
		if (event.target.matches('input, textarea') && event.clipboardData.types.includes('text/plain')) return;
		send(event, [...event.clipboardData.files].map(file => new File([file], file.name.replace(/^image\./, `pasted-${Date.now()}.`))));
	});

	document.addEventListener('click', async event => {
		const link = event.target.closest('a[download]');
		if (!link) return;
		event.preventDefault();
		const href = await contentAt(link.href);
		if (href) Object.assign(document.createElement('a'), { href, download: link.download }).click();
	});
	const showImages = () => document.querySelectorAll('img[data-src]:not([src])').forEach(async image => {
		image.src = await contentAt(image.dataset.src) ?? '';
	});
	showImages();
	document.addEventListener('updated', showImages);
}

// contentAt returns an address that a browser can load without the token, or null if the file has gone.
async function contentAt(address) {
	const response = await ask(address);
	return response.ok ? URL.createObjectURL(await response.blob()) : null;
}
