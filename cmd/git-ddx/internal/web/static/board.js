// The board's script. It keeps pages up to date and sends their forms.
import { allowAttachments } from './attachments.js';
import { keepUpToDate } from './live.js';
import { sendForms } from './forms.js';
import { allowComments } from './comments.js';
import { guardClicks, review } from './seen.js';

// A page that the Back button brings out of memory would show, and send, old values.
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());
// An ended attempt opens on its diff, but whoever watches a running one stays with its log.
const stay = document.querySelector('[data-stay]')?.dataset.stay;
if (stay && !location.search) history.replaceState(null, '', `?tab=${stay}${location.hash}`);
review();
guardClicks();
keepUpToDate();
allowComments();
allowAttachments();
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
