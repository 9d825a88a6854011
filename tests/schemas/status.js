// status.js CHROMIUM URL FOLDER: uses the status page, saves screenshots in that folder, and prints what it saw as JSON.
const {chromium} = require('playwright-core');

(async () => {
  const [executablePath, url, folder] = process.argv.slice(2);
  const browser = await chromium.launch({executablePath, args: ['--disable-quic', '--no-proxy-server']});
  const page = await browser.newPage({viewport: {width: 1280, height: 800}, hasTouch: true});
  const seen = {troubles: [], cut_off: {}, says_simulated: []};
  page.on('pageerror', error => seen.troubles.push(error.message));
  const nextPoll = async () => {
    await page.waitForEvent('request');
    await page.waitForTimeout(400);
  };
  const history = () => page.evaluate(() => document.querySelector('path').getAttribute('d').split(/[ML]/).length);
  const noteSimulated = async () => seen.says_simulated.push((await page.innerText('header')).includes('simulated'));
  await page.goto(url);
  await page.waitForFunction(() => document.querySelector('.card .track'));
  await page.keyboard.press('Tab');
  seen.focus_after_tab = await page.evaluate(() => document.activeElement.textContent);
  seen.text = await page.innerText('body');
  seen.own_rows_without_bars_or_history = await page.locator('.card:has-text("own count"):not(:has-text("No figure")):not(:has(.track):has(path))').count();
  for (const width of [360, 705, 768, 1020, 1280]) {
    await page.setViewportSize({width, height: 800});
    seen.cut_off[width] = await page.evaluate(() => [...document.querySelectorAll('td, th, li, p')]
        .filter(each => each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().right > innerWidth
            || each.querySelector('.rate span')?.offsetHeight > 30)
        .map(each => each.textContent));
    await page.screenshot({path: `${folder}/status-${width}.png`});
  }
  seen.first_screen = await page.evaluate(() => [...document.querySelectorAll('li, p')]
      .filter(each => each.getBoundingClientRect().bottom < innerHeight).map(each => each.textContent).join('\n'));

  await page.getByText('0000:40:01.0', {exact: true}).selectText();
  await nextPoll();
  seen.selection_after_a_refresh = await page.evaluate(() => getSelection().toString());
  await noteSimulated();

  await page.setViewportSize({width: 360, height: 600});
  await page.addStyleTag({content: 'body { overflow-anchor: none; }'});
  await page.evaluate(() => scrollTo(0, 200));
  seen.history_before_it = await history();
  await page.route('**/api/status', route => route.abort());
  await page.getByText('does not answer').waitFor();
  seen.text_while_away = await page.innerText('body');
  seen.notice_is_in_view = await page.evaluate(() => document.getElementById('trouble').getBoundingClientRect().top >= 0);
  await page.route('**/api/status', route => route.fulfill({status: 503, body: 'The sampler has stalled.'}));
  await page.getByText('has stalled').waitFor();
  seen.text_while_stalled = await page.innerText('body');
  await page.route('**/api/status', async route => route.fulfill({json: {...await (await route.fetch()).json(), simulated: false}}));
  await page.getByText('has stalled').waitFor({state: 'detached'});
  seen.gaps_after_the_failure = await page.evaluate(() => document.querySelector('path').getAttribute('d').split('M').length - 2);
  seen.history_after_the_failure = await history();
  seen.scroll_after_the_failure = await page.evaluate(() => scrollY);
  await noteSimulated();
  await page.unrouteAll({behavior: 'wait'});
  await page.getByText('All data is simulated').waitFor();
  await noteSimulated();
  console.log(JSON.stringify(seen));
  await browser.close();
})();
