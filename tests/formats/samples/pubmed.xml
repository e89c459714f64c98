<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" "pubmed_250101.dtd">
<PubmedArticleSet>
  <PubmedArticle>
    <MedlineCitation>
      <PMID Version="1">11</PMID>
      <Article>
        <Journal><JournalIssue><PubDate><Year>2020</Year><Month>01</Month></PubDate></JournalIssue></Journal>
        <ArticleTitle><i>Lithium</i> and tremor.</ArticleTitle>
        <Abstract>
          <AbstractText Label="AIM">Rats got β-carotene, then lithium.</AbstractText>
          <CopyrightInformation>Copyright 2020.</CopyrightInformation>
        </Abstract>
      </Article>
      <ChemicalList><Chemical><NameOfSubstance UI="D008094">Lithium</NameOfSubstance></Chemical></ChemicalList>
      <CommentsCorrectionsList><CommentsCorrections><PMID Version="1">99</PMID></CommentsCorrections></CommentsCorrectionsList>
    </MedlineCitation>
  </PubmedArticle>
  <PubmedArticle>
    <MedlineCitation>
      <PMID Version="2">12</PMID>
      <Article>
        <Journal><JournalIssue><PubDate><MedlineDate>1998 Dec-1999 Jan</MedlineDate></PubDate></JournalIssue></Journal>
        <ArticleTitle>Sjögren’s syndrome</ArticleTitle>
        <Abstract><AbstractText>Dry eyes were seen in 5 &amp; more.</AbstractText></Abstract>
      </Article>
    </MedlineCitation>
  </PubmedArticle>
</PubmedArticleSet>
