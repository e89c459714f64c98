<SupplementalRecordSet>
 <SupplementalRecord SCRClass="1">
  <SupplementalRecordUI>C000001</SupplementalRecordUI>
  <SupplementalRecordName><String>made-up syndrome</String></SupplementalRecordName>
  <HeadingMappedToList>
   <HeadingMappedTo><DescriptorReferredTo><DescriptorUI>*D001523</DescriptorUI></DescriptorReferredTo></HeadingMappedTo>
  </HeadingMappedToList>
  <ConceptList>
   <Concept><TermList>
    <Term><String>made-up syndrome</String></Term>
   </TermList></Concept>
  </ConceptList>
 </SupplementalRecord>
 <SupplementalRecord SCRClass="1">
  <SupplementalRecordUI>C000002</SupplementalRecordUI>
  <SupplementalRecordName><String>zorvarin</String></SupplementalRecordName>
  <HeadingMappedToList>
   <HeadingMappedTo><DescriptorReferredTo><DescriptorUI>D999999</DescriptorUI></DescriptorReferredTo></HeadingMappedTo>
  </HeadingMappedToList>
  <ConceptList>
   <Concept><TermList>
    <Term><String>zorvarin</String></Term>
   </TermList></Concept>
  </ConceptList>
 </SupplementalRecord>
</SupplementalRecordSet>
