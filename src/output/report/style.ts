export const REPORT_STYLE = `
:root{color-scheme:light dark;--page:#f6f6f4;--card:#fff;--ink:#1b1d21;--faint:#666c76;--line:#dfe0e2;--warn:#fff4d9;--warn-edge:#d99a00}
@media(prefers-color-scheme:dark){:root{--page:#131417;--card:#1d1f24;--ink:#e9eaec;--faint:#9aa0aa;--line:#32353c;--warn:#342a10}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:15px/1.45 system-ui,sans-serif;font-variant-numeric:tabular-nums}
main{max-width:1240px;margin:auto;padding:28px 24px 40px}
header p{margin:0;color:var(--faint);font-size:12px;letter-spacing:.08em;text-transform:uppercase}
h1{margin:0 0 16px;font-size:28px;font-weight:650;overflow-wrap:anywhere}
h2{margin:28px 0 8px;font-size:16px}
.facts{display:flex;flex-wrap:wrap;gap:12px 40px;margin:0 0 20px}
.facts dt,.facts small{display:block;color:var(--faint);font-size:12.5px}
.facts dd{margin:0;font-size:20px;font-weight:600}
.facts small{font-weight:400}
.warnings{margin:0 0 20px;padding:10px 14px 10px 32px;background:var(--warn);border-left:4px solid var(--warn-edge);border-radius:4px;overflow-wrap:anywhere}
.panels{display:grid;gap:14px;margin-bottom:14px;grid-template-columns:repeat(auto-fill,minmax(210px,1fr))}
.panels:empty{display:none}
.panels.plots{grid-template-columns:repeat(auto-fill,minmax(min(360px,100%),1fr))}
.panels.large{grid-template-columns:repeat(auto-fit,minmax(min(300px,100%),1fr))}
.panels figure{display:grid;grid-row:span 2;grid-template:subgrid/minmax(0,1fr);gap:0}
.panels svg{font-family:Arial,Helvetica,sans-serif}
figure{margin:0;padding:8px;background:var(--card);border:1px solid var(--line);border-radius:8px;break-inside:avoid}
figure.wide{grid-column:1/-1}
figcaption{margin:0 2px 6px;font-size:13.5px;font-weight:600;overflow-wrap:anywhere}
figcaption span{color:var(--faint);font-weight:400}
.image{position:relative;margin:0 auto;min-width:1px;min-height:1px}
.image>img,.image>svg{position:absolute;inset:0;width:100%;height:100%}
.image img.coarse{image-rendering:pixelated}
.bar{position:absolute;left:4%;bottom:8px;border-bottom:4px solid #fff;color:#fff;font-size:12px;font-weight:600;line-height:1.3;white-space:nowrap;filter:drop-shadow(0 0 1px #000) drop-shadow(0 0 2px #000)}
.wide .image{margin-bottom:26px}
.wide .bar,.tall .bar{border-color:var(--ink);color:var(--ink);filter:none}
.wide .bar{left:0;top:calc(100% + 2px);bottom:auto}
.tall .bar{left:calc(100% + 6px);bottom:0;display:flex;align-items:end;padding-left:4px;border-bottom:0;border-left:4px solid var(--ink)}
.range b{width:9px;height:9px;margin-left:4px;border-radius:2px}
.range{display:flex;align-items:center;gap:6px;margin:6px 2px 0;color:var(--faint);font-size:11.5px;white-space:nowrap}
.legend{flex-wrap:wrap}.legend b{display:inline-block}
.range i{flex:1;height:7px;border-radius:2px;outline:1px solid var(--line)}
.wheel{position:absolute;right:6px;bottom:6px;width:30px;height:30px;border:1px solid #fff;border-radius:50%;background:radial-gradient(#000,#0000 70%),conic-gradient(from 90deg,#ff4040,#bfbf00,#40ff40,#00bfbf,#4040ff,#bf00bf,#ff4040)}
table{width:100%;border-collapse:collapse;font-size:13.5px}
th,td{padding:5px 12px 5px 0;border-top:1px solid var(--line);text-align:left;vertical-align:top}
td{overflow-wrap:anywhere}
th{width:170px;color:var(--faint);font-weight:400}
@media print{*{print-color-adjust:exact}}
`;
