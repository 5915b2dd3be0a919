// Drives Chromium through the board's pages. Run it with 'make test-web'.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { after, describe, test } from 'node:test';
import { Project, follow, launchBrowser, press, secret, see, waitForGo } from './rig.mjs';

const browser = await launchBrowser();

describe('the board', { concurrency: 2 }, () => {
	after(() => browser.close());

	test('hostile text stays text on every page, wide and narrow', async t => {
		const fetched = [];
		const outside = http.createServer((request, response) => response.end(String(fetched.push(request.url)))).listen(0, '127.0.0.1');
		t.after(() => outside.close());
		await once(outside, 'listening');
		const image = `http://127.0.0.1:${outside.address().port}/image.png`;
		const markup = `"'><img src=x onerror=console.error(1) class=planted>{{.}}&lt;`;
		const long = `${markup}</textarea></title><script>console.error(2)</script>\n\n![i](${image}) [link](javascript:console.error(3))\n\n<img src="${image}">\n\n${'w'.repeat(300)}`;

		const p = await Project.create(t, browser);
		p.write('markup', markup);
		p.write('long', `${long}\nleft \u202e right \x1b[31mred\n`);
		p.write('implementer.sh', 'cat "$RIG/long" >"$(cat "$RIG/markup")"; cat "$RIG/long" >&2; cat "$RIG/long"');
		p.write('check.sh', 'cat "$RIG/long"');
		p.write('verdict', JSON.stringify({ verdict: 'REQUEST_CHANGES', summary: long, findings: [{ severity: 'high', summary: long, location: `${markup}:1` }] }));
		p.write('code-reviewer.sh', 'cat "$RIG/verdict"');
		await p.sh(`git config user.name "Ann $1"
			git ddx bead create "$1" --id app-1 --type epic
			git ddx bead create "$1" --id app-2 --parent app-1 --description "$2" --acceptance "$2" --label "\${1#?}"
			git ddx bead create "$1" --id app-3 --depends-on app-2 --assignee "$1" --verify "$1"
			git ddx bead update app-2 --design "$2" --notes "$2"
			git ddx bead comment app-2 "$2"
			git ddx bead block app-3 --reason "$2"
			git ddx try app-2 || true`, markup, long);

		const page = await p.open('/beads/app-2');
		assert.equal(await page.locator('#texts h2').count(), 4);
		const attempt = await page.locator('#timeline .grow a').getAttribute('href');
		const tabs = ['diff', 'log', 'checks', 'review_log', 'prompt'].map(tab => `${attempt}?tab=${tab}`);
		for (const address of ['/', '/board', '/board?state=blocked', '/graph', '/attempts', '/beads/app-2', '/beads/app-3', ...tabs]) {
			await page.goto(address);
			const text = await page.locator('main').textContent();
			assert.ok(text.includes(markup), `${address} shows the text as it was written`);
			assert.doesNotMatch(text, /[\u202e\x1b]/, address);
			assert.equal(await page.locator('.planted, main :is(img, script, a[href^="javascript"])').count(), 0, address);
			for (const width of [375, 1280]) {
				await page.setViewportSize({ width, height: 800 });
				assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${address} fits in ${width} pixels`);
			}
		}
		await page.goto(attempt);
		await see(page, '.diff .added + .note', markup);
		await page.goto(`/board?q=${encodeURIComponent(markup)}`);
		assert.equal(await page.getByLabel('Words to find').inputValue(), markup);
		await page.goto('/beads/app-2/edit');
		assert.equal(await page.getByLabel('Description').inputValue(), long);
		assert.deepEqual(fetched, []);
	});

	test('a bead is written, edited, blocked, closed and reopened', async t => {
		const p = await Project.create(t, browser);
		const page = await p.open();
		await see(page, '#guide', 'git ddx work');
		await page.keyboard.press('n');
		await page.getByLabel('Title').fill('Sort the list');
		await page.getByLabel('Description').fill('By **name**,\nthen by age');
		await page.getByLabel('Depends on').fill('app-nothing');
		await press(page, 'Create');
		await see(page, '.toast.refused', 'app-nothing');
		await page.getByLabel('Depends on').fill('');
		await page.keyboard.press('Control+Enter');
		await see(page, '.prose strong', 'name');
		const id = page.url().split('/').pop();
		assert.equal((await p.bead(id)).description, 'By **name**,\nthen by age');

		await follow(page, 'Edit');
		await page.getByLabel('Title').fill('Sort the whole list');
		await p.sh('git ddx bead update "$1" --description "Changed meanwhile"', id);
		await press(page, 'Save');
		await see(page, 'h1', 'Sort the whole list');
		assert.equal((await p.bead(id)).description, 'Changed meanwhile');

		for (const [button, state] of [['Block', 'Blocked'], ['Unblock', 'Ready'], ['Close', 'Closed'], ['Reopen', 'Ready'], ['Comment', 'Ready']]) {
			await page.locator('#say:not([aria-busy]) textarea').fill(`The reason to ${button}`);
			await press(page, button);
			await see(page, '.toast.done', new RegExp(`×${button}`));
			await see(page, '#state', state);
		}
		await see(page, '#timeline', /blocked it.*reason to Block.*unblocked it.*closed it.*reason to Close.*reopened it.*reason to Comment/s);
	});

	test('filters stay in the address, and the graph marks the longest chain', async t => {
		const p = await Project.create(t, browser);
		await p.sh(`git ddx bead create 'Pick apples' --id app-1 --label fruit
			git ddx bead create 'Peel apples' --id app-2 --depends-on app-1
			git ddx bead create 'Bake a pie' --id app-3 --depends-on app-2 --label fruit
			git ddx bead create 'Lay the table' --id app-4; git ddx bead dep add app-3 app-4`);
		const page = await p.open('/board');
		const shown = selector => page.locator(selector).evaluateAll(all => all.map(element => element.id.replace('bead-', '')).sort());
		assert.deepEqual(await shown('#column-ready .card'), ['app-1', 'app-4']);
		await page.keyboard.press('/');
		await page.keyboard.type('apples\n');
		await page.waitForURL(/q=apples/);
		assert.deepEqual(await shown('.card'), ['app-1', 'app-2']);
		await page.getByLabel('Any label').selectOption('fruit');
		await page.waitForURL(/q=apples.*label=fruit/);
		await page.reload();
		assert.deepEqual(await shown('.card'), ['app-1']);

		await page.goto('/graph?bead=app-3');
		assert.deepEqual(await shown('.graph a.chain'), ['app-1', 'app-2', 'app-3']);
		assert.deepEqual(await shown('.graph a.ready'), ['app-1', 'app-4']);
	});

	test('comments on lines reach the next attempt, and an approval is only for the result on screen', async t => {
		const p = await Project.create(t, browser, 'review: human\n');
		p.write('implementer.sh', "printf 'one\\nthree\\nfour\\n' >list.txt");
		await p.sh('git ddx bead create "Count on" --id app-1; git ddx try app-1 || true');
		const page = await p.open();
		await follow(page.locator('#needs'), 'Review');
		await page.locator('.diff .added td').first().click();
		await page.keyboard.type('Go on to five');
		await page.keyboard.press('Escape');
		for (const key of ['j', 'j', 'Enter']) await page.keyboard.press(key);
		await page.keyboard.type('Keep this line');
		await follow(page, 'Checks');
		await see(page, '#log', 'check.sh');
		await see(page, '#comment-count', '2 comments');
		await press(page, 'Approve and land');
		await see(page, '.toast.refused', 'would drop your comments');

		// This tab hears no news, as if its computer slept.
		const stale = await page.context().newPage();
		await stale.route('**', route => route.request().headers()['if-none-match'] ? route.fulfill({ status: 304 }) : route.continue());
		await stale.goto(page.url());

		await press(page, 'Request changes');
		await see(page, '.toast.done', 'Sent app-1 back');
		p.write('implementer.sh', 'seq 5 >list.txt; echo \'{"cost_usd":1.25}\' >"$DDX_USAGE_FILE"');
		await p.sh('git ddx try app-1 || true');
		assert.match(p.read('implementer.prompt'), /^(?=.*list\.txt:3).*Go on to five/m);
		assert.match(p.read('implementer.prompt'), /^(?=.*list\.txt:2 \(removed\)).*Keep this line/m);

		await press(stale, 'Approve and land');
		await see(stale, '.toast.refused', 'hint:');
		assert.equal(await p.sh('git show main:list.txt'), 'one\ntwo\nthree');
		await stale.close();

		// The branch moves, so that the approval has a check to wait for.
		await p.sh('echo news >news.txt; git add news.txt; git commit -qm News');
		p.write('check.sh', waitForGo);
		await follow(page, 'Review the result');
		await press(page, 'Approve and land');
		await see(page, '.toast.working', 'app-1: ');
		p.write('go', '');
		await see(page, '.toast.done', 'Approved app-1');
		assert.equal(await p.sh('git show main:list.txt'), '1\n2\n3\n4\n5');

		await follow(page, 'Charts');
		await see(page, '.figures div', /Landed\s*1/);
		assert.match(await page.locator('.chart').first().textContent(), /: \$1\.25/);
	});

	test('a running attempt is followed live, without losing what is typed', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', `echo "> first step with $SHOP_API_KEY" >&2
			until [ -e "$RIG/more" ] || [ -e "$RIG/go" ]; do sleep 0.1; done; echo '> second step' >&2; ${waitForGo}; echo four >>list.txt`);
		await p.sh('git ddx bead create "Count on" --id app-1 --description "$(seq 80)"');
		const page = await p.open();
		await see(page, '#ready', 'Count on');
		await page.getByLabel('Search beads').fill('half a wo');
		p.start('work', '--local');
		await see(page, '#running', 'first step');
		assert.equal(await page.evaluate(() => document.activeElement.value), 'half a wo');
		assert.ok(!(await page.content()).includes(secret));

		await follow(page.locator('#running'), 'Count on');
		await see(page, '#log', 'first step');
		p.write('more', '');
		await see(page, '#log', 'second step');
		assert.ok(!(await page.content()).includes(secret));

		const watcher = await page.context().newPage();
		await watcher.goto(page.url().split('?')[0]);

		await page.goto('/beads/app-1');
		await page.locator('#say textarea').click();
		await page.keyboard.type('Half a tho');
		p.write('go', '');
		await see(page, '#state', 'Closed');
		await page.keyboard.type('ught');
		assert.equal(await page.locator('#say textarea').inputValue(), 'Half a thought');
		assert.ok(await page.evaluate(() => scrollY > 500), 'the page stays where it was scrolled to');
		await follow(page, 'Overview');
		await see(page, '#landed', 'Count on');
		await see(watcher, '.heading .badge', 'landed');
		await see(watcher, '#log', 'second step');
	});

	test('a running attempt is stopped, and the next one is told why', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', `echo half >>list.txt; echo '> waiting' >&2; ${waitForGo}`);
		await p.sh('git ddx bead create "Count on" --id app-1');
		p.start('work', '--local', '--poll-interval=200ms');
		const page = await p.open('/beads/app-1');
		await see(page, '#timeline', '> waiting');
		await page.locator('#say textarea').fill('Count in French');
		await press(page, 'Stop');
		await see(page, '.toast.done', 'its work is kept');
		await follow(page, 'Overview');
		await see(page, '#needs', 'Count in French');
		await press(page, 'Unblock');
		await see(page, '#running', '> waiting');
		assert.match(p.read('implementer.prompt'), /Count in French/);
		await press(page, 'Stop');
		await see(page, '#running', 'Nothing is running');
		await see(page, '#needs', 'blocked');
	});

	test('results that wait to land are shown in their queue', async t => {
		const p = await Project.create(t, browser, 'check_jobs: 3\n');
		p.write('implementer.sh', 'echo done >$DDX_BEAD_ID.txt');
		// None lands until all three are being checked alone. A check of two results together waits for the test.
		p.write('check.sh', `set -- app-*.txt; : >"$RIG/$1"
			for n in 1 2 3; do until [ -e "$RIG/app-$n.txt" ] || [ -e "$RIG/go" ]; do sleep 0.1; done; done
			[ $# = 1 ] || ${waitForGo}`);
		await p.sh('for n in 1 2 3; do git ddx bead create "Task $n" --id app-$n; done');
		p.start('work', '--local', '--jobs=3');
		const page = await p.open();
		await see(page, '#queue li', /^\s*2\s+app-\d Task/);
		p.write('go', '');
		await see(page, '.figures div', /Landed in 24 hours\s*3/);
		await page.locator('#queue').waitFor({ state: 'detached' });
	});

	test('a question is answered and a proposal accepted from the overview', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', "git ddx ask 'Up or *down*? <img src=x class=planted>'");
		await p.sh(`git ddx bead create 'Sort the list' --id app-1; git ddx try app-1 || true
			echo '{"id":"app-2","title":"Sort more","status":"proposed"}' | git ddx bead import -`);
		const page = await p.open('/beads/app-1');
		await see(page, '#question', 'Up or down? <img src=x class=planted>');
		await follow(page, 'Overview');
		await see(page, '#needs em', 'down');
		await page.getByLabel('Your answer').fill(' ');
		await press(page, 'Answer');
		await see(page, '.toast.refused', 'the answer is empty');
		await page.getByLabel('Your answer').fill('Downwards, please');
		await press(page, 'Accept');
		await see(page, '#ready', 'Sort more');
		await press(page, 'Answer');
		await see(page, '#ready', 'Sort the list');
		p.write('implementer.sh', 'echo four >>list.txt');
		await p.sh('git ddx try app-1');
		assert.match(p.read('implementer.prompt'), /Downwards, please/);
	});

	test('a bead leads to its pull request', async t => {
		const address = 'https://host.invalid/shop/pull/7';
		const p = await Project.create(t, browser, 'land: branch\n');
		p.write('bin/gh', `#!/bin/sh\ncat >/dev/null; echo ${address}`);
		await p.sh(`chmod +x ../bin/gh; git ddx bead create 'Count on' --id app-1; git add .; git commit -qm Bead
			git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main; git ddx try app-1 || true`);
		const page = await p.open();
		for (const next of ['Count on', /^Attempt \w/, 'Board']) {
			assert.equal(await page.getByRole('link', { name: 'Pull request' }).getAttribute('href'), address);
			await follow(page, next);
		}
	});

	test('a long diff is paged, and a finding leads to its line', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', 'seq 5000 >numbers.txt');
		p.write('code-reviewer.sh', `echo '{"verdict":"REQUEST_CHANGES","summary":"No.","findings":[{"severity":"high","summary":"Too round","location":"numbers.txt:4000"}]}'`);
		await p.sh('git ddx bead create "Count far" --id app-1; git ddx try app-1 || true');
		const page = await p.open('/attempts');
		await follow(page, 'Count far');
		await see(page, '.pager', 'Next');
		assert.ok(await page.locator('.diff tr').count() < 2000);
		await follow(page, 'numbers.txt:4000');
		await see(page, 'tr:target', '4000');
		await see(page, 'tr:target + .note', 'Too round');
	});

	test('a reviewer can see every change', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', `for n in $(seq 400); do echo $n >file-$n.txt; done
			printf 'caf\\350\\n' >latin.txt; printf '%09000d needle\\n' 0 >long.txt`);
		await p.sh(`printf 'caf\\351\\n' >latin.txt; git add .; git commit -qm Latin; git ddx bead create Many --id app-1; git ddx try app-1`);
		const page = await p.open('/attempts');
		await follow(page, 'Many');
		await see(page, '#evidence > .pager:first-child', 'Next');
		await page.locator('#index summary').click();
		assert.equal(await page.locator('#index li').count(), 402);
		await follow(page, 'long.txt');
		await see(page, '.diff .rest', '0 needle');
		await see(page, '.diff .removed', 'caf\\xe9');
		await see(page, '.diff .added', 'caf\\xe8');
	});

	test('the graph has inherited blockers, zoom and focus, and can hide what is closed', async t => {
		const p = await Project.create(t, browser);
		await p.sh(`git ddx bead create Done --id app-0; git ddx bead create Permit --id app-1 --depends-on app-0
			git ddx bead create House --id app-2 --type epic --depends-on app-1; git ddx bead create Roof --id app-3 --parent app-2
			git ddx bead create Apart --id app-4; git ddx bead create Aside --id app-5 --depends-on app-4; git ddx bead close app-0`);
		const page = await p.open('/graph');
		const shown = () => page.locator('.graph a[id^=bead]').evaluateAll(all => all.map(a => a.id.at(-1)).sort().join(''));
		assert.equal(await shown(), '012345');
		await follow(page, 'Focus on app-3');
		await page.waitForURL(/bead=app-3/);
		assert.equal(await shown(), '0123');
		assert.equal(await page.locator('.graph path.inherited').count(), 1);
		await follow(page, '50%');
		await page.waitForURL(/zoom=50/);
		await page.getByLabel('With closed beads').selectOption('hide');
		await page.waitForURL(/closed=hide/);
		assert.equal(await shown(), '123');
		assert.equal(Math.round((await page.locator('#bead-app-3 rect').boundingBox()).width / 10), 10);
	});

	test('a newcomer is led to a first landing, with targets that a finger can hit', async t => {
		const p = await Project.create(t, browser, 'review: human\n');
		const page = await p.open();
		await page.setViewportSize({ width: 375, height: 800 });
		const small = () => page.locator('button, .button, select, textarea, nav a, summary').evaluateAll(all => all
			.filter(e => e.offsetParent && Math.min(e.offsetWidth, e.offsetHeight) < 44).map(e => e.outerHTML));
		await see(page, '#guide li', /to do\s*Write a bead/);
		await follow(page, 'Write a bead');
		await page.getByLabel('Title').fill('Count on');
		assert.deepEqual(await small(), []);
		await press(page, 'Create');
		await see(page, '#state', 'Ready');
		assert.deepEqual(await small(), []);
		await follow(page, 'Overview');
		await see(page, '#guide li', /done\s*Write a bead/);
		await p.sh('git ddx work || true');
		await see(page, '#needs', 'Count on');
		assert.deepEqual(await small(), []);
		await press(page, 'Approve');
		await see(page, '#landed', 'Count on');
		assert.equal(await page.locator('#guide').count(), 0);
		await follow(page, 'Attempts');
		await see(page, '#attempts', 'approved');
		assert.doesNotMatch(await page.locator('#attempts').textContent(), /awaiting/);
	});

	test('a rejection that parks a bead says so, and the bead leads to what failed', async t => {
		const p = await Project.create(t, browser, 'review: human\nmax_attempts: 1\n');
		await p.sh('git ddx bead create "Count on" --id app-1; git ddx try app-1 || true');
		const page = await p.open();
		await follow(page.locator('#needs'), 'Review');
		await page.getByLabel('What must change').fill('Not like this');
		await press(page, 'Request changes');
		await see(page, '.toast.done', 'not tried again until you unblock it');
		await see(page, '#timeline .badge', 'rejected');
		await follow(page, 'What failed');
		await see(page, '#summary', 'Not like this');
	});

	test('the proof stands beside the diff', async t => {
		const p = await Project.create(t, browser, 'review: human\n');
		p.write('check.sh', 'sh test.sh');
		p.write('implementer.sh', 'echo four >>list.txt; echo true >test.sh');
		p.write('shop/test.sh', 'case $(cat list.txt) in *four) echo Too long; exit 1;; esac');
		await p.sh('git add .; git commit -qm Test; git ddx bead create "Count on" --id app-1; git ddx try app-1 || true');
		const page = await p.open();
		await follow(page.locator('#needs'), 'Review');
		await see(page, '#proof', 'The old tests fail on the new code');
		await page.locator('#old-tests summary').click();
		await see(page, '#old-tests pre', 'Too long');
		await see(page, '.diff .added', 'four');
	});

	test('lessons are kept or dropped, and an attempt says why it had its tier', async t => {
		const p = await Project.create(t, browser, 'max_attempts: 2\n');
		const findings = ['Sign your work.', 'Sort the lines.'].map(lesson => ({ severity: 'high', summary: lesson, lesson }));
		p.write('code-reviewer.sh', `echo '${JSON.stringify({ verdict: 'REQUEST_CHANGES', summary: 'No.', findings })}'`);
		await p.sh('for n in 1 2; do git ddx bead create Task --id app-$n; git ddx try app-$n || true; done');
		const page = await p.open();
		page.on('dialog', dialog => dialog.accept());
		await press(page.locator('#lessons li', { hasText: 'Sign your work.' }), 'Keep');
		await see(page, '.toast.done', 'Kept as');
		assert.match(await p.sh('cat .ddx/patterns/lesson-*'), /Sign your work/);
		await page.mouse.move(0, 0);
		await press(page, 'Drop');
		await see(page, '.toast.done', 'Dropped: Sort the lines.');
		assert.equal(await p.sh('git ddx lessons --json'), '[]');
		await page.goto('/attempts');
		await follow(page, 'Task');
		await see(page, '#routing', JSON.parse(await p.sh('git ddx show app-2 --json')).routing);
	});

	test('a running agent is watched and told, and its landing is undone', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', `case $(cat "$RIG/implementer.prompt") in *French*) echo quatre >>list.txt;;
			*) echo half >>list.txt; echo '> waiting' >&2; ${waitForGo};; esac`);
		await p.sh('git ddx bead create "Count on" --id app-1');
		p.start('work', '--local');
		const page = await p.open();
		await see(page, '#running', '> waiting');
		await follow(page.locator('#running'), 'Count on');
		await follow(page, 'Diff');
		await see(page, '.diff .added', 'half');
		await page.getByLabel('What to tell the agent').fill('Go on in French');
		await press(page, 'Tell');
		await see(page, '.toast.done', 'Told the agent');
		await page.goto('/beads/app-1');
		await see(page, '#state', 'Closed');
		assert.equal(await p.sh('git show main:list.txt'), 'one\ntwo\nthree\nhalf\nquatre');

		page.on('dialog', dialog => dialog.accept());
		await press(page, 'Undo');
		await see(page, '.toast.refused', 'say what is wrong');
		await page.locator('#say textarea').fill('Half is no number');
		await press(page, 'Undo');
		await see(page, '.toast.done', 'Reverted');
		await see(page, '#state', 'Blocked');
		assert.equal(await p.sh('git show main:list.txt'), 'one\ntwo\nthree');
	});

	test('files are pasted, dropped, chosen, shown, saved and removed', async t => {
		const p = await Project.create(t, browser);
		await p.sh('git ddx bead create "Count on" --id app-1');
		const page = await p.open('/beads/app-1');
		page.on('dialog', dialog => dialog.accept());
		const give = kind => page.evaluate(async kind => {
			const canvas = new OffscreenCanvas(30, 20), data = new DataTransfer();
			canvas.getContext('2d');
			data.items.add(new File([await canvas.convertToBlob()], 'image.png'));
			const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
			document.body.dispatchEvent(kind === 'paste' ? new ClipboardEvent(kind, options) : new DragEvent(kind, options));
		}, kind);
		for (const [kind, name] of [['paste', /pasted-\d+\.png/], ['drop', /image\.png/]]) {
			await give(kind);
			await see(page, '#attachments', name);
			await page.locator('#attach:not([aria-busy])').waitFor();
		}
		await page.waitForFunction(() => [...document.querySelectorAll('#attachments img')].map(i => i.naturalWidth).join() === '30,30');

		const [name, text] = ['a "log" #1.html', '<script>console.error(1)</script>\r\n'.repeat(60_000)];
		await page.getByLabel('Attach files').setInputFiles({ name, mimeType: 'text/html', buffer: Buffer.from(text) });
		const [download] = await Promise.all([page.waitForEvent('download'), follow(page, name)]);
		await download.saveAs(`${p.rig}/saved`);
		assert.ok(p.read('saved') === text);
		await press(page.locator('#attachments li', { hasText: 'image.png' }), 'Remove');
		await see(page, '.toast.done', 'Removed image.png');
		const kept = JSON.parse(await p.sh('git ddx bead attach app-1 --save ../files --json'));
		assert.match(kept.map(file => file.name).join(), /^a "log" #1\.html,pasted-\d+\.png$/);
	});

	test('the closed column is newest first', async t => {
		const p = await Project.create(t, browser);
		await p.sh('for n in 1 2 3; do git ddx bead create Task --id app-$n; done; for n in 2 3 1; do git ddx bead close app-$n; done');
		const page = await p.open('/board');
		assert.deepEqual(await page.locator('#column-closed .id').allTextContents(), ['app-1', 'app-3', 'app-2']);
	});

	test('another registered project can be chosen', async t => {
		const p = await Project.create(t, browser);
		await p.sh(`git init -q ../garden; cd ../garden; git ddx init --no-hooks; git commit -q --allow-empty -m Start
			git ddx bead create 'Plant beans' --id bed-1; git ddx server projects register`);
		const page = await p.open();
		await page.locator('.menu summary').click();
		await follow(page, 'garden');
		await follow(page, 'Plant beans');
		await press(page, 'Close');
		await see(page, '#state', 'Closed');
		assert.match(await p.sh('git -C ../garden ddx bead show bed-1'), /closed/);
	});
});
