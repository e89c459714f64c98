<PharmacologicalActionSet>
 <PharmacologicalAction>
  <DescriptorReferredTo><DescriptorUI>D000925</DescriptorUI></DescriptorReferredTo>
  <PharmacologicalActionSubstanceList>
   <Substance><RecordUI>C000002</RecordUI></Substance>
  </PharmacologicalActionSubstanceList>
 </PharmacologicalAction>
</PharmacologicalActionSet>
