<?xml version="1.0"?>
<net name="tokenizer" version="11">
	<layers>
		<layer id="0" name="Parameter_1" type="Parameter" version="opset1">
			<data shape="?" element_type="string" />
			<output>
				<port id="0" precision="STRING" names="Parameter_1">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="Constant_7" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="2" name="StringTensorUnpack_2" type="StringTensorUnpack" version="opset15">
			<input>
				<port id="0" precision="STRING">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="U8">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="ShapeOf_3" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="Constant_4" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="5" name="Constant_5" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="6" name="Gather_6" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" />
			</output>
		</layer>
		<layer id="7" name="Constant_8" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="8" name="Range_9" type="Range" version="opset4">
			<data output_type="i32" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="Constant_10" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="10" name="Constant_11" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="11" name="Add_12" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" />
			</output>
		</layer>
		<layer id="12" name="Constant_13" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="13" name="Range_14" type="Range" version="opset4">
			<data output_type="i32" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="14" name="Constant_78" type="Const" version="opset1">
			<data element_type="u8" shape="33" offset="16" size="33" />
			<output>
				<port id="0" precision="U8">
					<dim>33</dim>
				</port>
			</output>
		</layer>
		<layer id="15" name="SpecialTokensSplit_79" type="SpecialTokensSplit" version="extension">
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="5" precision="U8">
					<dim>33</dim>
				</port>
			</input>
			<output>
				<port id="6" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="7" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="8" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="9" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="10" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="11" precision="BOOL">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="16" name="Constant_81" type="Const" version="opset1">
			<data element_type="u8" shape="4823" offset="49" size="4823" />
			<output>
				<port id="0" precision="U8">
					<dim>4823</dim>
				</port>
			</output>
		</layer>
		<layer id="17" name="Constant_83" type="Const" version="opset1">
			<data element_type="u8" shape="0" offset="4872" size="1" />
			<output>
				<port id="0" precision="U8">
					<dim>0</dim>
				</port>
			</output>
		</layer>
		<layer id="18" name="RegexNormalization_84" type="RegexNormalization" version="extension">
			<data global_replace="true" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="3" precision="BOOL">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>4823</dim>
				</port>
				<port id="5" precision="U8">
					<dim>0</dim>
				</port>
			</input>
			<output>
				<port id="6" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="7" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="8" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="9" precision="BOOL">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="19" name="Constant_85" type="Const" version="opset1">
			<data element_type="u8" shape="234074" offset="4873" size="234074" />
			<output>
				<port id="0" precision="U8">
					<dim>234074</dim>
				</port>
			</output>
		</layer>
		<layer id="20" name="CharsMapNormalization_86" type="CharsMapNormalization" version="extension">
			<data add_dummy_prefix="false" remove_extra_whitespaces="false" escape_whitespaces="false" normalization_form="" case_fold="false" nmt="false" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="3" precision="BOOL">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>234074</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="6" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="7" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="8" precision="BOOL">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="21" name="Constant_88" type="Const" version="opset1">
			<data element_type="u8" shape="5945" offset="238947" size="5945" />
			<output>
				<port id="0" precision="U8">
					<dim>5945</dim>
				</port>
			</output>
		</layer>
		<layer id="22" name="Constant_90" type="Const" version="opset1">
			<data element_type="u8" shape="4" offset="244892" size="4" />
			<output>
				<port id="0" precision="U8">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="23" name="RegexNormalization_91" type="RegexNormalization" version="extension">
			<data global_replace="true" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="3" precision="BOOL">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>5945</dim>
				</port>
				<port id="5" precision="U8">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="6" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="7" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="8" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="9" precision="BOOL">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="24" name="Constant_93" type="Const" version="opset1">
			<data element_type="u8" shape="86" offset="244896" size="86" />
			<output>
				<port id="0" precision="U8">
					<dim>86</dim>
				</port>
			</output>
		</layer>
		<layer id="25" name="RegexSplit_94" type="RegexSplit" version="extension">
			<data behaviour="remove" invert="false" max_splits="-1" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="5" precision="BOOL">
					<dim>-1</dim>
				</port>
				<port id="6" precision="U8">
					<dim>86</dim>
				</port>
			</input>
			<output>
				<port id="7" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="8" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="9" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="10" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="11" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="12" precision="BOOL">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="26" name="Constant_96" type="Const" version="opset1">
			<data element_type="u8" shape="2883" offset="244982" size="2883" />
			<output>
				<port id="0" precision="U8">
					<dim>2883</dim>
				</port>
			</output>
		</layer>
		<layer id="27" name="RegexSplit_97" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="5" precision="BOOL">
					<dim>-1</dim>
				</port>
				<port id="6" precision="U8">
					<dim>2883</dim>
				</port>
			</input>
			<output>
				<port id="7" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="8" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="9" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="10" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="11" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="12" precision="BOOL">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="28" name="Constant_99" type="Const" version="opset1">
			<data element_type="i32" shape="480" offset="247865" size="1920" />
			<output>
				<port id="0" precision="I32">
					<dim>480</dim>
				</port>
			</output>
		</layer>
		<layer id="29" name="Constant_101" type="Const" version="opset1">
			<data element_type="i32" shape="480" offset="249785" size="1920" />
			<output>
				<port id="0" precision="I32">
					<dim>480</dim>
				</port>
			</output>
		</layer>
		<layer id="30" name="Constant_103" type="Const" version="opset1">
			<data element_type="u8" shape="1470" offset="251705" size="1470" />
			<output>
				<port id="0" precision="U8">
					<dim>1470</dim>
				</port>
			</output>
		</layer>
		<layer id="31" name="Constant_104" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="32" name="WordpieceTokenizer_105" type="WordpieceTokenizer" version="extension">
			<data suffix_indicator="##" max_bytes_per_word="400" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="U8">
					<dim>-1</dim>
				</port>
				<port id="5" precision="I32">
					<dim>480</dim>
				</port>
				<port id="6" precision="I32">
					<dim>480</dim>
				</port>
				<port id="7" precision="U8">
					<dim>1470</dim>
				</port>
				<port id="8" precision="I64" />
			</input>
			<output>
				<port id="9" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="10" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="11" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="33" name="Subtract_106" type="Subtract" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="34" name="Constant_107" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="253175" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="35" name="ReduceMax_108" type="ReduceMax" version="opset1">
			<data keep_dims="false" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32" />
			</input>
			<output>
				<port id="2" precision="I32" />
			</output>
		</layer>
		<layer id="36" name="Constant_109" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="253175" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="37" name="RaggedToDense_110" type="RaggedToDense" version="extension">
			<data pad_right="true" m_pad_max_length="false" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="I32" />
				<port id="4" precision="I32" />
			</input>
			<output>
				<port id="5" precision="I32" names="input_ids">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="6" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="38" name="Convert_111" type="Convert" version="opset1">
			<data destination_type="i32" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I32" names="attention_mask">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="39" name="Result_112" type="Result" version="opset1" output_names="input_ids">
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="40" name="Result_113" type="Result" version="opset1" output_names="attention_mask">
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="8" to-port="0" />
		<edge from-layer="2" from-port="1" to-layer="3" to-port="0" />
		<edge from-layer="2" from-port="3" to-layer="15" to-port="4" />
		<edge from-layer="2" from-port="2" to-layer="15" to-port="3" />
		<edge from-layer="2" from-port="1" to-layer="15" to-port="2" />
		<edge from-layer="3" from-port="1" to-layer="6" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="6" to-port="1" />
		<edge from-layer="5" from-port="0" to-layer="6" to-port="2" />
		<edge from-layer="6" from-port="3" to-layer="8" to-port="1" />
		<edge from-layer="6" from-port="3" to-layer="11" to-port="0" />
		<edge from-layer="7" from-port="0" to-layer="8" to-port="2" />
		<edge from-layer="8" from-port="3" to-layer="15" to-port="0" />
		<edge from-layer="9" from-port="0" to-layer="13" to-port="0" />
		<edge from-layer="10" from-port="0" to-layer="11" to-port="1" />
		<edge from-layer="11" from-port="2" to-layer="13" to-port="1" />
		<edge from-layer="12" from-port="0" to-layer="13" to-port="2" />
		<edge from-layer="13" from-port="3" to-layer="15" to-port="1" />
		<edge from-layer="14" from-port="0" to-layer="15" to-port="5" />
		<edge from-layer="15" from-port="6" to-layer="25" to-port="0" />
		<edge from-layer="15" from-port="7" to-layer="25" to-port="1" />
		<edge from-layer="15" from-port="11" to-layer="18" to-port="3" />
		<edge from-layer="15" from-port="10" to-layer="18" to-port="2" />
		<edge from-layer="15" from-port="9" to-layer="18" to-port="1" />
		<edge from-layer="15" from-port="8" to-layer="18" to-port="0" />
		<edge from-layer="16" from-port="0" to-layer="18" to-port="4" />
		<edge from-layer="17" from-port="0" to-layer="18" to-port="5" />
		<edge from-layer="18" from-port="6" to-layer="20" to-port="0" />
		<edge from-layer="18" from-port="7" to-layer="20" to-port="1" />
		<edge from-layer="18" from-port="8" to-layer="20" to-port="2" />
		<edge from-layer="18" from-port="9" to-layer="20" to-port="3" />
		<edge from-layer="19" from-port="0" to-layer="20" to-port="4" />
		<edge from-layer="20" from-port="5" to-layer="23" to-port="0" />
		<edge from-layer="20" from-port="6" to-layer="23" to-port="1" />
		<edge from-layer="20" from-port="7" to-layer="23" to-port="2" />
		<edge from-layer="20" from-port="8" to-layer="23" to-port="3" />
		<edge from-layer="21" from-port="0" to-layer="23" to-port="4" />
		<edge from-layer="22" from-port="0" to-layer="23" to-port="5" />
		<edge from-layer="23" from-port="7" to-layer="25" to-port="3" />
		<edge from-layer="23" from-port="8" to-layer="25" to-port="4" />
		<edge from-layer="23" from-port="9" to-layer="25" to-port="5" />
		<edge from-layer="23" from-port="6" to-layer="25" to-port="2" />
		<edge from-layer="24" from-port="0" to-layer="25" to-port="6" />
		<edge from-layer="25" from-port="7" to-layer="27" to-port="0" />
		<edge from-layer="25" from-port="8" to-layer="27" to-port="1" />
		<edge from-layer="25" from-port="9" to-layer="27" to-port="2" />
		<edge from-layer="25" from-port="10" to-layer="27" to-port="3" />
		<edge from-layer="25" from-port="11" to-layer="27" to-port="4" />
		<edge from-layer="25" from-port="12" to-layer="27" to-port="5" />
		<edge from-layer="26" from-port="0" to-layer="27" to-port="6" />
		<edge from-layer="27" from-port="11" to-layer="32" to-port="4" />
		<edge from-layer="27" from-port="10" to-layer="32" to-port="3" />
		<edge from-layer="27" from-port="8" to-layer="32" to-port="1" />
		<edge from-layer="27" from-port="7" to-layer="32" to-port="0" />
		<edge from-layer="27" from-port="9" to-layer="32" to-port="2" />
		<edge from-layer="28" from-port="0" to-layer="32" to-port="5" />
		<edge from-layer="29" from-port="0" to-layer="32" to-port="6" />
		<edge from-layer="30" from-port="0" to-layer="32" to-port="7" />
		<edge from-layer="31" from-port="0" to-layer="32" to-port="8" />
		<edge from-layer="32" from-port="10" to-layer="33" to-port="0" />
		<edge from-layer="32" from-port="9" to-layer="33" to-port="1" />
		<edge from-layer="32" from-port="11" to-layer="37" to-port="2" />
		<edge from-layer="32" from-port="9" to-layer="37" to-port="0" />
		<edge from-layer="32" from-port="10" to-layer="37" to-port="1" />
		<edge from-layer="33" from-port="2" to-layer="35" to-port="0" />
		<edge from-layer="34" from-port="0" to-layer="35" to-port="1" />
		<edge from-layer="35" from-port="2" to-layer="37" to-port="3" />
		<edge from-layer="36" from-port="0" to-layer="37" to-port="4" />
		<edge from-layer="37" from-port="6" to-layer="38" to-port="0" />
		<edge from-layer="37" from-port="5" to-layer="39" to-port="0" />
		<edge from-layer="38" from-port="1" to-layer="40" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.4.1-22982-e213a147257-releases/2026/4" />
	</rt_info>
</net>
