// The board acts only on what the person saw, and only once. Run it with 'make test-web'.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { after, describe, test } from 'node:test';
import { Project, follow, launchBrowser, press, see } from './rig.mjs';

const browser = await launchBrowser();
const waiting = 'git ddx bead create "Count on" --id app-1; git ddx try app-1 || true';
const replace = 'git ddx review reject app-1 --reason Again; git ddx try app-1 || true';

// doubleClick clicks twice in one place, as slowly as a person may, so that the page changes in between.
async function doubleClick(page, name, between) {
	await page.getByRole('button', { name, exact: true }).first().hover();
	for (const clickCount of [1, 2]) {
		await page.mouse.down({ clickCount });
		await page.mouse.up({ clickCount });
		if (clickCount === 1) await between?.();
	}
}

// posts lists the addresses to which a tab sends forms from now on.
function posts(page) {
	const sent = [];
	page.on('request', request => request.method() === 'POST' && sent.push(new URL(request.url()).pathname));
	return sent;
}

describe('an action', { concurrency: 2 }, () => {
	after(() => browser.close());

	test('on the overview is refused if the result was replaced meanwhile', async t => {
		const p = await Project.create(t, browser, 'review: human\n');
		await p.sh(waiting);
		const page = await p.open();
		await see(page, '#needs', 'Approve');
		await p.sh(replace);
		await page.locator('#needs form[data-changed]').waitFor();
		await press(page, 'Approve');
		await see(page, '.toast.refused', 'hint:');
		assert.equal(await p.sh('git show main:list.txt'), 'one\ntwo\nthree');
	});

	test('keeps a review that was typed while its result was replaced', async t => {
		const p = await Project.create(t, browser, 'review: human\n');
		await p.sh(waiting);
		const page = await p.open();
		await follow(page.locator('#needs'), 'Review');
		await page.locator('.diff .added td').first().click();
		await page.keyboard.type('This line is wrong');
		await page.getByLabel('What must change').fill('And so is the rest');
		await p.sh(replace);
		await see(page, '#newer', 'A newer result');
		assert.equal(await page.getByLabel('What must change').inputValue(), 'And so is the rest');
		await press(page, 'Request changes');
		await see(page, '.toast.refused', 'hint:');
		await follow(page, 'Review that');
		await see(page, '.heading .badge', 'awaiting review');
		await page.locator('#verdict[data-drafts]').waitFor();
		assert.equal(await page.getByLabel('What must change').inputValue(), 'list.txt:4: This line is wrong\nAnd so is the rest');
	});

	test('does not file an answer under a newer question', async t => {
		const p = await Project.create(t, browser);
		p.write('implementer.sh', "git ddx ask 'Up or down?'");
		await p.sh(waiting);
		const page = await p.open();
		await page.getByLabel('Your answer').fill('Down');
		p.write('implementer.sh', "git ddx ask 'Delete everything?'");
		await p.sh('git ddx answer app-1 Up; git ddx try app-1 || true');
		await see(page, '#needs', 'Delete everything?');
		await press(page, 'Answer');
		await see(page, '.toast.refused', 'changed since you saw it');
		assert.equal(await page.getByLabel('Your answer').inputValue(), 'Down');
		assert.doesNotMatch(JSON.stringify(await p.bead('app-1')), /Down/);
	});

	test('happens once for a double click', async t => {
		const p = await Project.create(t, browser);
		await p.sh(`git ddx bead create Plain --id app-1
			for n in 2 3 4 5; do echo '{"id":"app-'$n'","title":"Idea","status":"proposed"}'; done | git ddx bead import -`);
		const page = await p.open('/beads/app-1');
		const sent = posts(page);
		await page.locator('#say textarea').fill('Not now');
		await doubleClick(page, 'Block', () => see(page, '.toast.done', 'Blocked'));
		await follow(page, 'Overview');
		await doubleClick(page, 'Accept', () => see(page, '.toast.done', 'Accepted'));
		await doubleClick(page, 'Dismiss', () => see(page, '.toast.done', 'Closed'));
		await follow(page, 'New bead');
		await page.getByLabel('Title').fill('Only one');
		await doubleClick(page, 'Create');
		await see(page, 'h1', 'Only one');
		assert.deepEqual(sent, ['/beads/app-1/block', '/beads/app-2/accept', '/beads/app-3/close', '/new']);
		assert.equal(JSON.parse(await p.sh('git ddx bead search "Only one" --json')).length, 1);
	});

	test('saves only what was edited, whole or not at all, and shows a clash', async t => {
		const p = await Project.create(t, browser);
		await p.sh('git ddx bead create First --id app-1; git ddx bead create Second --id app-2 --depends-on app-1');
		const page = await p.open('/beads/app-1/edit');
		await page.getByLabel('Title').fill('Mine');
		await page.getByLabel('Depends on').fill('app-2');
		await press(page, 'Save');
		await see(page, '.toast.refused', 'cycle');
		assert.equal((await p.bead('app-1')).title, 'First');

		await page.getByLabel('Depends on').fill('');
		await p.sh('git ddx bead update app-1 --title Theirs --priority 0 --add-label theirs');
		await press(page, 'Save');
		await see(page, '.toast.refused', 'Theirs');
		assert.equal((await p.bead('app-1')).title, 'Theirs');
		await press(page, 'Save');
		await see(page, 'h1', 'Mine');
		const { priority, labels } = await p.bead('app-1');
		assert.deepEqual([priority, labels], [0, ['theirs']]);
	});

	test('reads IDs and labels as the command line does, and Back brings current values', async t => {
		const p = await Project.create(t, browser);
		await p.sh(`git ddx bead create First --id app-a1b2
			echo '{"id":"app-2","title":"Second","labels":["a, b"]}' | git ddx bead import -; git ddx bead dep add app-2 app-a1b2`);
		const page = await p.open('/beads/app-2/edit');
		await page.getByLabel('Depends on').fill('a1b2');
		await page.getByLabel('Labels').fill(`${await page.getByLabel('Labels').inputValue()}, c`);
		await page.getByLabel('Title').fill('Typed');
		await press(page, 'Save');
		await see(page, 'h1', 'Typed');
		const { dependencies, labels } = await p.bead('app-2');
		assert.deepEqual([dependencies.map(d => d.depends_on_id), labels], [['app-a1b2'], ['a, b', 'c']]);

		await p.sh('git ddx bead update app-2 --title Later');
		await page.goBack();
		assert.equal(await page.getByLabel('Title').inputValue(), 'Later');
		await page.goto('/board');
		await page.getByLabel('Any label').selectOption('c');
		await page.waitForURL(/label=c/);
		await page.goBack();
		assert.equal(await page.getByLabel('Any label').inputValue(), '');
	});

	test('asks before it drops a result that waits', async t => {
		const p = await Project.create(t, browser, 'review: human\n');
		await p.sh(waiting);
		const page = await p.open('/beads/app-1');
		const asked = [];
		page.on('dialog', dialog => asked.push(dialog.message()) === 1 ? dialog.dismiss() : dialog.accept());
		await press(page, 'Close');
		await see(page, '.toast', 'Nothing was done');
		assert.match(asked[0], /result/);
		assert.equal((await p.bead('app-1')).state, 'review');
		await press(page, 'Close');
		await see(page, '#state', 'Closed');
		await see(page, '#timeline .badge', 'dropped');
	});

	test('cannot be taken by another program on the same host, which never gets the token', async t => {
		const heard = [];
		const other = http.createServer((request, response) => response.end(String(heard.push(request.rawHeaders.join(' '))))).listen(0, '127.0.0.1');
		t.after(() => other.close());
		await once(other, 'listening');
		const page = await (await Project.create(t, browser)).open();
		const token = await page.evaluate(() => localStorage.getItem('token'));
		assert.match(token, /^\w{26}$/);
		await page.evaluate(address => location.assign(address), `http://127.0.0.1:${other.address().port}/`);
		await see(page, 'body', /^1$/);
		assert.ok(!heard.join().includes(token));
		assert.deepEqual(await page.evaluate(() => [localStorage.length, document.cookie]), [0, '']);
	});
});
