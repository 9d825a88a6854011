// compare.js CHROMIUM PAGE FOLDER: uses a report of two runs by touch and keyboard at three widths, saves screenshots in
// that folder, and prints what it saw as JSON.
const {chromium} = require('playwright-core');

async function use(page, width, folder) {
  const range = () => page.evaluate(() => graphs[0].xAxisRange());
  const colors = () => page.evaluate(() => Object.fromEntries([...document.querySelectorAll('.legend button')]
      .map(button => [button.childNodes[1].data, button.firstChild.style.background])));
  const seen = {whole: await range(), text: await page.innerText('body')};
  await page.screenshot({path: `${folder}/report-${width}.png`, fullPage: true});
  seen.is_too_wide = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  seen.highest_row = await page.evaluate(() => Math.max(...[...document.querySelectorAll('#changes tr:has(td)')].map(row => row.offsetHeight)));

  seen.changes_out_of_view = await page.evaluate(() => [...document.querySelectorAll('#changes tr')]
      .filter(row => row.cells[1].getBoundingClientRect().right > innerWidth).length);
  seen.focus_under_the_bar = 0;
  for (const button of (await page.locator('.legend button').all()).reverse()) {
    await button.focus();
    seen.focus_under_the_bar += await button.evaluate(each => {
      const {x, y, width} = each.getBoundingClientRect();
      return each.contains(document.elementFromPoint(x + width / 2, y + 2)) ? 0 : 1;
    });
  }

  await page.focus('#from');
  await page.keyboard.press('Control+A');
  await page.keyboard.type('0.5');
  await page.keyboard.press('Tab');
  await page.keyboard.press('ArrowRight');
  seen.by_keyboard = await range();
  seen.means = await page.locator('.legend output').allInnerTexts();
  await page.locator('#reset').press('Enter');
  seen.after_reset = await range();
  await page.tap('#until-slider');
  seen.by_touch = await range();
  await page.tap('#reset');

  await page.locator('.plot').first().evaluate(plot => plot.scrollIntoView({block: 'center'}));
  const [box, before] = [await page.locator('.plot').first().boundingBox(), await page.evaluate(() => scrollY)];
  const fingers = await page.context().newCDPSession(page);
  const touch = (type, up) => fingers.send('Input.dispatchTouchEvent', {type, touchPoints: type === 'touchEnd' ? [] : [{x: box.x + 150, y: box.y + 140 - up}]});
  await touch('touchStart', 0);
  for (let up = 10; up <= 120; up += 10) await touch('touchMove', up);
  await touch('touchEnd');
  seen.scrolled_by_a_swipe = await page.evaluate(() => scrollY) - before;
  seen.after_a_swipe = await range();

  seen.colors = [await colors()];
  await page.fill('#from', '0.5');
  await page.keyboard.press('Tab');
  await page.locator('#runs button').first().press('Enter');
  seen.after_a_switch = await range();
  seen.colors.push(await colors());
  return seen;
}

(async () => {
  const [executablePath, file, folder] = process.argv.slice(2);
  const browser = await chromium.launch({executablePath, args: ['--disable-quic', '--no-proxy-server']});
  const byWidth = {};
  for (const width of [390, 768, 1280]) {
    const page = await browser.newPage({viewport: {width, height: 800}, hasTouch: true});
    await page.goto(`file://${file}`);
    byWidth[width] = await use(page, width, folder);
    await page.close();
  }
  console.log(JSON.stringify(byWidth));
  await browser.close();
})();
