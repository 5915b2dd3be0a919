// Scratch projects with a scripted agent, and a browser on their boards.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

const top = path.resolve(import.meta.dirname, '../..');
const { chromium } = createRequire(path.join(top, 'build/web/'))('playwright-core');

// patience is long, because no test here is about speed.
const patience = 60_000;

export const secret = 'made-up-key-0123456789abcdef';

// The agent saves its prompt, and does what the test has put in a file named after its role.
const config = `id_prefix: app
tiers: [{power: 3, harness: script}, {power: 6, harness: script}]
harnesses:
  script: {command: 'cat >"$RIG/$DDX_ROLE.prompt"; . "$RIG/$DDX_ROLE.sh"'}
checks: ['. "$RIG/check.sh"']
budget: {per_day: 40}
sandbox: {mode: off}
`;

export function launchBrowser() {
	return chromium.launch({
		executablePath: process.env.CHROMIUM,
		args: ['--disable-background-networking', '--disable-component-update', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
	});
}

// Project is a repository in a scratch folder, with a home and a PATH of its own.
export class Project {
	#processes = [];
	#contexts = [];
	#errors = [];

	static async create(t, browser, settings = '') {
		const project = new Project(browser);
		t.after(() => project.#remove());
		await project.sh(`git init -q; git ddx init --no-hooks; printf %s "$1" >.ddx/config.yaml
			printf 'one\\ntwo\\nthree\\n' >list.txt; git add .; git commit -qm Start`, config + settings);
		return project;
	}

	constructor(browser) {
		this.browser = browser;
		this.rig = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'ddx-web-')));
		this.dir = path.join(this.rig, 'shop');
		const [bin, home] = ['bin', 'home'].map(name => path.join(this.rig, name));
		for (const folder of [this.dir, bin, home]) fs.mkdirSync(folder);
		fs.symlinkSync(path.join(top, 'bin/git-ddx'), path.join(bin, 'git-ddx'));
		for (const tool of ['git', 'sh', 'cat', 'chmod', 'seq', 'sleep']) {
			fs.symlinkSync(process.env.PATH.split(':').map(folder => path.join(folder, tool)).find(fs.existsSync), path.join(bin, tool));
		}
		this.env = { HOME: home, PATH: bin, RIG: this.rig, LANG: 'C.UTF-8', GIT_CONFIG_NOSYSTEM: '1', SHOP_API_KEY: secret };
		this.write('home/.gitconfig', '[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n');
		this.write('implementer.sh', 'echo "$DDX_BEAD_ID" >>list.txt');
		this.write('code-reviewer.sh', `echo '{"verdict":"APPROVE","summary":"Fine.","findings":[]}'`);
		this.write('check.sh', 'true');
	}

	write(name, text) { fs.writeFileSync(path.join(this.rig, name), text); }

	read(name) { return fs.readFileSync(path.join(this.rig, name), 'utf8'); }

	async sh(script, ...args) {
		const { stdout } = await promisify(execFile)('sh', ['-ec', script, 'sh', ...args], { cwd: this.dir, env: this.env, timeout: 2 * patience });
		return stdout.trim();
	}

	async bead(id) { return [JSON.parse(await this.sh('git ddx bead show "$1" --json', id))].flat()[0]; }

	// start runs git-ddx until the test ends.
	start(...args) {
		const child = spawn('git-ddx', args, { cwd: this.dir, env: this.env, stdio: ['ignore', 'pipe', 'ignore'] });
		this.#processes.push({ child, ended: once(child, 'exit') });
		return child;
	}

	// open starts the board, and returns a tab on it. An error in the console of any tab fails the test.
	async open(address = '/') {
		const [printed] = await once(createInterface(this.start('web', '--no-open').stdout), 'line', { signal: AbortSignal.timeout(patience) });
		const context = await this.browser.newContext({ baseURL: new URL(printed).origin });
		this.#contexts.push(context);
		context.setDefaultTimeout(patience);
		context.on('console', message => message.type() === 'error' && this.#errors.push(`${message.page()?.url()}: ${message.text()}`));
		context.on('weberror', failure => this.#errors.push(`${failure.page()?.url()}: ${failure.error()}`));
		const page = await context.newPage();
		await page.goto(printed);
		assert.doesNotMatch(page.url(), /token/);
		if (address !== '/') await page.goto(address);
		return page;
	}

	async #remove() {
		await Promise.all(this.#contexts.map(context => context.close()));
		this.write('go', ''); // for an agent or a check that still waits
		for (const { child } of this.#processes) child.kill('SIGINT');
		await Promise.all(this.#processes.map(({ ended }) => ended));
		fs.rmSync(this.rig, { recursive: true, maxRetries: 5 });
		assert.deepEqual(this.#errors, [], 'the console has errors');
	}
}

// waitForGo is shell that waits until the test writes the file "go".
export const waitForGo = 'until [ -e "$RIG/go" ]; do sleep 0.1; done';

// see waits until some element that the selector matches is shown with the text.
export function see(page, selector, text) {
	return page.locator(selector).filter({ hasText: text }).first().waitFor();
}

export function press(scope, name) {
	return scope.getByRole('button', { name, exact: true }).click();
}

export function follow(scope, name) {
	return scope.getByRole('link', { name }).first().click();
}
