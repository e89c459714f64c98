<?xml version="1.0"?>
<!DOCTYPE DescriptorRecordSet SYSTEM "desc.dtd">
<DescriptorRecordSet LanguageCode="eng">
 <DescriptorRecord>
  <DescriptorUI>D014859</DescriptorUI>
  <DescriptorName><String>Warfarin</String></DescriptorName>
  <PharmacologicalActionList>
   <PharmacologicalAction><DescriptorReferredTo><DescriptorUI>D000925</DescriptorUI></DescriptorReferredTo></PharmacologicalAction>
  </PharmacologicalActionList>
  <TreeNumberList><TreeNumber>D03.383.663</TreeNumber></TreeNumberList>
  <ConceptList>
   <Concept><TermList>
    <Term><String>Warfarin</String></Term>
   </TermList></Concept>
   <Concept><TermList>
    <Term><String>Coumadin</String></Term>
    <Term><String>Warfarine sodée</String></Term>
   </TermList></Concept>
  </ConceptList>
 </DescriptorRecord>
 <DescriptorRecord>
  <DescriptorUI>D003374</DescriptorUI>
  <DescriptorName><String>Coumarins</String></DescriptorName>
  <TreeNumberList><TreeNumber>D03.383</TreeNumber></TreeNumberList>
  <ConceptList>
   <Concept><TermList>
    <Term><String>Coumarins</String></Term>
   </TermList></Concept>
  </ConceptList>
 </DescriptorRecord>
 <DescriptorRecord>
  <DescriptorUI>D001523</DescriptorUI>
  <DescriptorName><String>Mental Disorders</String></DescriptorName>
  <TreeNumberList><TreeNumber>F03</TreeNumber></TreeNumberList>
  <ConceptList>
   <Concept><TermList>
    <Term><String>Mental Disorders</String></Term>
   </TermList></Concept>
  </ConceptList>
 </DescriptorRecord>
</DescriptorRecordSet>
