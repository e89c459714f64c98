<?xml version="1.0" encoding="UTF-8"?>
<pmc-articleset>
<article>
  <front><article-meta>
    <article-id pub-id-type="pmid">11</article-id>
    <title-group><article-title>Lithium and tremor.</article-title></title-group>
    <abstract><p>AIM: Rats got β-carotene, then lithium.</p></abstract>
  </article-meta></front>
</article>
<article>
  <front><article-meta>
    <article-id pub-id-type="pmid">12</article-id>
    <title-group><article-title>Sjögren’s syndrome</article-title></title-group>
    <abstract><p>Dry eyes were seen in 5 &amp; more.</p></abstract>
  </article-meta></front>
</article>
</pmc-articleset>
