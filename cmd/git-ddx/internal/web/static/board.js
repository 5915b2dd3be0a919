// The board's script. Pages are whole without it; it keeps them up to date and sends their forms.
import { keepUpToDate } from './live.js';
import { sendForms } from './forms.js';
import { allowComments } from './comments.js';

keepUpToDate();
allowComments();
sendForms();

document.addEventListener('change', ({ target }) => {
	if (target.matches('[data-submit]')) {
		sessionStorage.setItem('focus', target.name);
		target.form.requestSubmit();
	}
});
// Changing a filter loads a page, and the keyboard goes on from the same menu.
document.querySelector(`select[name="${sessionStorage.getItem('focus')}"][data-submit]`)?.focus();
sessionStorage.removeItem('focus');

document.addEventListener('keydown', event => {
	const typing = event.target.matches('input, textarea, select');
	if (typing && event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
		event.target.form?.requestSubmit();
	} else if (event.key === 'Escape') {
		document.querySelector('.menu[open]')?.removeAttribute('open');
	} else if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
		const target = [...document.querySelectorAll('[data-key]')].find(element => element.dataset.key === event.key);
		if (target) {
			event.preventDefault();
			target.focus();
			target.click();
		}
	}
});
